"""The `spikenet` command."""

import argparse
import gc
import sys
import warnings
from collections.abc import Sequence

from ..base.errors import SpikenetError
from ..base.version import __version__
from ..running.choice import SCHEDULES
from ..running.failing import ON_FAILURE
from . import commands
from .loading import built_in_names


def _network_options(parser: argparse.ArgumentParser, duration: str) -> None:
    names = ", ".join(built_in_names())
    parser.add_argument("network", metavar="NAME_OR_FILE", help=f"{names}, or a Python file with a build() function")
    parser.add_argument("--duration", default=duration, help="with its unit, as in 500ms or 10s (default: %(default)s)")
    parser.add_argument("--realizations", type=int, metavar="N", help="default: all of a sweep, or else 1")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument(
        "--noise-seed", type=int, metavar="SEED", help="for other noise on the same wiring (default: that of --seed)"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, gpu, reference, or part of a device's name")
    parser.add_argument("--precision", default="float32", choices=("float32", "float64"))
    parser.add_argument("--schedule", default="auto", choices=SCHEDULES)
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="an argument of build(), as in w_e=5nS"
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "spikenet", description="Simulate spiking networks, with the same bits everywhere."
    )
    parser.add_argument("--version", action="version", version=f"spikenet {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    run = subparsers.add_parser("run", help="run a network, and print its rates and the speed")
    _network_options(run, "1s")
    run.add_argument(
        "--on-failure", default="stop", choices=ON_FAILURE, help="whether the others go on if a realization turns NaN"
    )
    run.add_argument("--plot", metavar="FILE", help="save the first realization's raster, as PNG, PDF or SVG")
    run.add_argument("--out", metavar="FILE", help="stream the recordings to this HDF5 file")
    run.add_argument("--checkpoint-every", metavar="TIME", help="of simulated time, as in 10s; needs --out")
    run.add_argument("--resume", action="store_true", help="go on from the last checkpoint of --out, if there is one")
    run.add_argument("--overwrite", action="store_true", help="replace the files of --out and --plot if they exist")
    run.set_defaults(command=commands.run)
    verify = subparsers.add_parser(
        "verify", help="run a device against the NumPy reference, and name the first difference"
    )
    _network_options(verify, "100ms")
    verify.set_defaults(command=commands.verify)
    subparsers.add_parser("devices", help="list the OpenCL devices, and check their arithmetic").set_defaults(
        command=commands.devices
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"spikenet: warning: {message}", file=sys.stderr)
            return int(options.command(options))
    except (SpikenetError, OSError) as error:
        print(f"spikenet: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("spikenet: interrupted", file=sys.stderr)
        return 130


def process() -> int:
    """`main`, for a process that does nothing else. The garbage collector then skips its modules, also at exit."""
    gc.freeze()
    return main()
