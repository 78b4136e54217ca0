// The start of every program: exact arithmetic, and what differs between compilers.
//
// The host defines each program's types and switches ahead of this file. A switch is a constant, so `if (SWITCH)`
// costs nothing; `#if` is only for code that would not compile otherwise.
//   HAS_LONG_ATOMICS  the device adds 64-bit integers atomically (a build option)

// Oclgrind cannot be told to keep quiet, and would warn of every `SWITCH && x` ahead of any real error.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define INLINE static inline __attribute__((always_inline))
// PoCL compiles what a kernel holds three times over, but only once a function that asks for no work-item's number.
// Oclgrind cannot run such a function if it is inlined, because of its `restrict` parameters.
#define KERNEL_BODY static __attribute__((noinline))
// Intel's compiler would vectorize a loop that adds floats, and so change their order.
#define IN_ORDER _Pragma("clang loop vectorize(disable) interleave(disable)")
// For scalars and vectors of either precision.
#define IS_FINITE(x) (fabs(x) < INFINITY)

// 1 / x, correctly rounded. NVIDIA's own has a branch for the ends of the range, which keeps its compiler from
// overlapping one division with the next. Scaling does without; on an H100 it gave the same bits for all 2**32 floats.
INLINE float reciprocal(float x) {
#ifdef __NV_CL_C_VERSION
    const float scale = fabs(x) < 1 ? 4.0f : 0.25f;
    float rough;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(x * scale));
    rough *= scale;
    const float error = fma(-x, rough, 1.0f);
    return fabs(error) < 1 ? fma(rough, fma(error, error, error), rough) : rough;
#else
    return 1 / x;
#endif
}

// ADD_LONG atomically adds to a long in the address space `space`.
#ifdef HAS_LONG_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ADD_LONG(space, sum, amount) atom_add((space long *)(sum), (long)(amount))
#else
#ifdef __ENDIAN_LITTLE__
enum { LOW_WORD = 0, HIGH_WORD = 1 };
#else
enum { LOW_WORD = 1, HIGH_WORD = 0 };
#endif
// Whoever makes the low word wrap adds the carry. The sum is exact once all have added, and none reads it before.
#define ADD_LONG(space, sum, amount) do {                                                 \
    volatile space uint *words_of_sum = (volatile space uint *)(sum);                     \
    const ulong addend = (amount);                                                        \
    const uint carry = atomic_add(words_of_sum + LOW_WORD, (uint)addend) > ~(uint)addend; \
    const uint high_word = (uint)(addend >> 32) + carry;                                  \
    if (high_word) atomic_add(words_of_sum + HIGH_WORD, high_word);                       \
} while (0)
#endif
