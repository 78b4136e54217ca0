// A fused multiply-add in integers, for a device whose own is not exact. It goes ahead of the prelude.

#define EMULATION static inline __attribute__((overloadable))

// A finite float's size, as a whole number times 2 to the power `exponent` - 150.
EMULATION ulong significand(float x, int *exponent) {
    const uint field = as_uint(x) >> 23 & 255;
    *exponent = max(field, 1u);
    return (as_uint(x) & 0x7FFFFF) | (field ? 0x800000 : 0);
}

// Its last bit is set if any that is shifted out was.
EMULATION ulong shifted_down(ulong bits, int places) {
    places = min(places, 63);
    return bits >> places | (bits >> places << places != bits);
}

EMULATION float emulated_fma(float a, float b, float c) {
    int of_a, of_b, of_c;
    ulong product = significand(a, &of_a) * significand(b, &of_b), addend = significand(c, &of_c);
    const int product_shift = clz(product) - 2, addend_shift = clz(addend) - 2;
    const int of_product = of_a + of_b - 150 - product_shift, of_addend = of_c - addend_shift;
    const int exponent = max(of_product, of_addend);
    product = shifted_down(product << product_shift, exponent - of_product);
    addend = shifted_down(addend << addend_shift, exponent - of_addend);
    const uint product_sign = (as_uint(a) ^ as_uint(b)) & 0x80000000, addend_sign = as_uint(c) & 0x80000000;
    const ulong sum = product_sign == addend_sign ? product + addend : max(product, addend) - min(product, addend);
    const int zeros = clz(sum), field = exponent + 40 - zeros;
    const ulong kept = shifted_down(sum << (zeros - 1), 37 + max(1 - field, 0));  // with two bits to round by
    const uint size = ((uint)clamp(field, 1, 255) - 1 << 23) + (uint)(kept + 1 + (kept >> 2 & 1) >> 2);
    const float rounded = as_float(min(size, 0x7F800000u) | (product > addend ? product_sign : addend_sign));
    if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) return a * b + c;
    return !isfinite(c) ? c : c == 0 ? a * b : sum ? rounded : 0;
}

// In a loop, or a vector's code would take minutes to compile.
#define BY_LANES(width)                                                                                    \
    EMULATION float##width emulated_fma(float##width a, float##width b, float##width c) {                  \
        float as[width], bs[width], cs[width];                                                             \
        vstore##width(a, 0, as), vstore##width(b, 0, bs), vstore##width(c, 0, cs);                         \
        _Pragma("nounroll") for (int k = 0; k < width; k++) cs[k] = emulated_fma(as[k], bs[k], cs[k]);     \
        return vload##width(0, cs);                                                                        \
    }
BY_LANES(4) BY_LANES(8) BY_LANES(16)

#undef fma
#define fma emulated_fma
