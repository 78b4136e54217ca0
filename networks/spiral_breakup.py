"""A spiral wave that breaks up, in a sheet of ten Tusscher's cells with steep restitution. Run it for 6 s.

A plane wave crosses the sheet, and a second stimulus in its wake starts a spiral. Long and short beats alternate more
and more, until after about 2.4 s the spiral's arm runs into its own tail and tears into several waves. A much smaller
sheet loses its spiral before then. Its million cells take a GPU some seconds. A CPU takes only minutes for
`build(288*mm, 0.75*mm, 0.1*ms, 730*ms)`, whose spiral shows the grid, and tears after about 5 s.
"""

from typing import Any

import spikenet as sn
from spikenet.units import cm, mm, ms, nS, pA, pF, uA

#: The parameters of ten Tusscher and Panfilov (2006) for a restitution slope of 1.8.
STEEP = {
    "g_kr": 0.172 * nS / pF,
    "g_ks": 0.441 * nS / pF,
    "g_pca": 0.8666 * pA / pF,
    "g_pk": 0.00219 * nS / pF,
    "tau_f_scale": 2,
}


def build(side: Any = 250 * mm, spacing: Any = 0.25 * mm, dt: Any = 0.05 * ms, interval: Any = 500 * ms) -> sn.Network:
    count, paced = (round((length / spacing).m_as("")) for length in (side, 3 * mm))
    net, sheet = sn.Network(dt), sn.Lattice((count, count), spacing=spacing)
    model = sn.models.TenTusscher2006("epi", max_step=None, **STEEP)
    tissue = net.tissue("sheet", sheet, model, diffusivity=0.154 * mm**2 / ms)
    # The second stimulus must come while the first wave's tail is in the sheet, and a finer grid conducts faster.
    net.s1_s2(
        tissue[:paced], "j_ext", amplitude=50_000 * uA / cm**3, start=0 * ms, width=2 * ms,
        interval=interval, s2_target=tissue[:, : count // 2],
    )  # fmt: skip
    net.record(tissue, "v", every=100 * ms)
    return net
