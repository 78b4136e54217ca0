import argparse
from pathlib import Path

from spikenet.backends.opencl.device.devices import candidates

from . import (
    brian_scripts,
    clock_driven,
    corners,
    hearts,
    integrators,
    large_networks,
    long_runs,
    many_calls,
    monodomain,
    ordinary,
    plasticity,
    pynn_scripts,
    shapes,
    small_networks,
    sweeps,
    tissue,
    trials,
)
from .harness import CASES, OPTIONS, Peers

MODULES = (
    small_networks,
    sweeps,
    tissue,
    hearts,
    monodomain,
    integrators,
    large_networks,
    long_runs,
    many_calls,
    ordinary,
    trials,
    plasticity,
    pynn_scripts,
    clock_driven,
    shapes,
    corners,
    brian_scripts,
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", epilog=f"Cases: {', '.join(CASES)}")
    parser.add_argument("cases", nargs="*", help="parts of case names; by default, all for which there is a device")
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has the peers; by default one is set up")
    seeds = "the ordinary networks to draw: from FIRST to just before END; by default 0 36"
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 36), metavar=("FIRST", "END"), help=seeds)
    parser.add_argument("--twins", type=Path, metavar="FOLDER", help="keeps their compiled Brian2 twins for later runs")
    options = parser.parse_args(namespace=OPTIONS)
    peers, present = Peers(options.peers), {kind: candidates(kind) for kind in ("cpu", "gpu")}
    for kind, found in present.items():
        print(f"{kind}: {found[0].name if found else 'none'}")
    for name, case in CASES.items():
        if present[name[:3]] and any(part in name for part in options.cases or [""]):
            for row in case(peers):
                print(row, flush=True)


if __name__ == "__main__":  # Dask's workers import this file again.
    main()
