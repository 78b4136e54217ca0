"""Runs Brian's example scripts on spikenet and on Brian: `python -m tests.conformance.brian_examples --out FOLDER`.

FOLDER/NAME.png has Brian's figures on the left and spikenet's on the right, and FOLDER/NAME/ what each side printed.
Noise is drawn differently on the two sides, so only scripts without it can have a small difference.
"""

import argparse
import ast
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image

from .figures import SEED, joined

CHECKOUT = Path(__file__).parents[2]
FOLDER = CHECKOUT.parent / "shared" / "brian-examples"
SIDES = ("brian", "spikenet")
_NO_SCRIPTS = ("plot_utils",)


def _is_import_of_brian(node):
    if isinstance(node, ast.Import):
        return any(each.name == "brian2" for each in node.names)
    return isinstance(node, ast.ImportFrom) and node.module == "brian2"


def _sets_device(node):
    return isinstance(node, ast.Expr) and ast.unparse(node).partition("(")[0].endswith("set_device")


def with_lines(text, added, replaces=True):
    """The script with lines in place of its `set_device`, if it `replaces` that, or else after Brian's import."""
    lines, nodes = text.splitlines(), ast.parse(text).body
    if own := next(filter(_sets_device, nodes), None):
        if replaces:
            lines[own.lineno - 1 : own.end_lineno] = added
    else:
        after = next(filter(_is_import_of_brian, nodes)).end_lineno
        lines[after:after] = added
    return "\n".join(lines) + "\n"


def edited(text, side, options):
    for old, new in options.replace:
        if old not in text:
            sys.exit(f"The script has no {old!r} to replace.")
        text = text.replace(old, new)
    if side == "spikenet":
        return with_lines(
            text, ["import spikenet.brian", f"import brian2; brian2.set_device('spikenet', on={options.on!r})"]
        )
    choice = f"brian2.prefs.codegen.target = {options.target!r}"
    if options.target == "cpp_standalone":
        choice = f"brian2.set_device('cpp_standalone', directory=None); brian2.seed({SEED})"
    return with_lines(text, [f"import brian2; {choice}"], replaces=options.target_is_forced)


def run(script, side, folder, options):
    """Runs a scratch copy, beside its data files, and leaves in the folder its time or why it failed."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, (folder / "output.txt").open("w") as output:
        copy = shutil.copytree(script.parent, Path(scratch, "script"), copy_function=shutil.copyfile) / script.name
        copy.parent.chmod(0o700)
        copy.write_text(edited(script.read_text(), side, options))
        command = [sys.executable, "-u", "-m", "tests.conformance.figures", copy, folder]
        variables = os.environ | {"PYTHONPATH": str(CHECKOUT), "TMPDIR": scratch}
        started = perf_counter()
        # In a group of its own, so that its workers and compilers end with it.
        process = subprocess.Popen(
            command, cwd=copy.parent, env=variables, stdout=output, stderr=output, start_new_session=True
        )
        try:
            outcome = "failed" if process.wait(options.limit) else f"{perf_counter() - started:.1f} s"
        except subprocess.TimeoutExpired:
            outcome = "too slow"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    (folder / "outcome.txt").write_text(outcome)


def difference(ours, theirs):
    """The largest difference of two lists of arrays, each relative to its largest magnitude. None if shapes differ."""
    if [each.shape for each in ours] != [each.shape for each in theirs]:
        return None
    largest = 0.0
    for first, second in zip(ours, theirs, strict=True):
        unequal = ~((first == second) | (np.isnan(first) & np.isnan(second)))
        if unequal.any():
            scale = np.nanmax(np.abs([first, second]))
            largest = max(largest, np.nan_to_num(np.abs(first - second)[unequal] / scale, nan=np.inf).max())
    return largest


def compared(folder):
    """Puts the figures side by side, and says how far apart their data are."""
    if not all((folder / side / "plotted.npz").exists() for side in SIDES):
        return "-"
    if not (pictures := [Image.open(each) for each in sorted(folder.glob("*/figures.png"))]):
        return "no figure"
    joined(pictures, axis=0).save(folder.with_suffix(".png"))
    largest = difference(*(list(np.load(folder / side / "plotted.npz").values()) for side in SIDES))
    return "other points" if largest is None else f"{largest:.1e}"


def _options(arguments):
    parser = argparse.ArgumentParser(
        "python -m tests.conformance.brian_examples",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", help="of scripts, without .py; by default all")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--on", default="auto", help="spikenet's device")
    parser.add_argument(
        "--target",
        choices=("numpy", "cython", "cpp_standalone"),
        help="Brian's way to run. By default the script's own device, or else numpy, which draws spikenet's wiring",
    )
    parser.add_argument("--only", choices=SIDES, help="runs one side, and compares with what FOLDER has of the other")
    parser.add_argument("--limit", type=float, default=600, help="seconds for each script on each side")
    parser.add_argument(
        "--replace", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help="text, to shorten both sides"
    )
    options = parser.parse_args(arguments)
    options.target_is_forced, options.target = options.target is not None, options.target or "numpy"
    return options


def main(arguments=None):
    options = _options(arguments)
    scripts = {each.stem: each for each in sorted(FOLDER.rglob("*.py")) if each.stem not in _NO_SCRIPTS}
    if not scripts:
        sys.exit(f"There are no scripts in {FOLDER}. Put those of the folder 'examples' of Brian's sources there.")
    if unknown := [name for name in options.names if name not in scripts]:
        sys.exit(f"{FOLDER} has no {', '.join(unknown)}. It has {', '.join(scripts)}.")
    row, has_failed = "{:<42}{:>10}{:>10}{:>14}".format, False
    print(row("script", "Brian", "spikenet", "difference"))
    for name in options.names or scripts:
        folder = options.out.resolve() / name
        for side in [options.only] if options.only else SIDES:
            run(scripts[name], side, folder / side, options)
            has_failed |= not (folder / side / "plotted.npz").exists()
        outcomes = [x.read_text() if (x := folder / side / "outcome.txt").exists() else "-" for side in SIDES]
        print(row(name, *outcomes, compared(folder)), flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
