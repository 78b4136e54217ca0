"""Runs PyNN's own system scenarios on spikenet: `python -m tests.conformance.pynn`.

They are in PyNN's source package, which pip fetches into build/. They run unchanged.
"""

import argparse
import os
import subprocess
import sys
import tarfile
from contextlib import chdir
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import spikenet.pynn

FOLDER = Path(__file__).parents[2] / "build" / "conformance"
#: The scenarios that are not run, and why. The manual lists them too.
EXCEPTIONS = {
    "test_scenario5": "Its cell has compartments.",
}
#: `--quick` leaves out those that take longest.
SLOW = (
    "test_HH_cond_exp",
    "test_SpikeSourceGamma",
    "test_SpikeSourcePoisson",
    "test_scenario1a",
    "test_scenario2",
    "test_scenario3",
    "test_scenario4",
)


class Backend:
    """What the scenarios get as `sim`."""

    def __init__(self, options):
        self.__name__ = spikenet.pynn.__name__
        self.setup = partial(spikenet.pynn.setup, progress=False, **options)

    def __getattr__(self, name):
        return getattr(spikenet.pynn, name)

    def __str__(self):
        return self.__name__


class OnSpikenet:
    """A plugin for pytest that runs each scenario once, with spikenet in the place of its first simulator."""

    def __init__(self, options, left_out):
        self._backend, self._left_out = Backend(options), left_out

    def pytest_collection_modifyitems(self, items):
        scenarios = {item.originalname: item for item in items}
        if unknown := {*EXCEPTIONS, *SLOW} - set(scenarios):
            raise pytest.UsageError(f"PyNN has no scenarios called {sorted(unknown)}")
        items[:] = [item for name, item in scenarios.items() if name not in self._left_out]
        for item in items:
            item.callspec.params["sim"] = self._backend
            item._nodeid = item.nodeid.partition("[")[0]
            if item.originalname in EXCEPTIONS:
                item.add_marker(pytest.mark.skip(reason=EXCEPTIONS[item.originalname]))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        """A scenario skips itself if it misses a library, which would pass for success."""
        try:
            return (yield)
        except pytest.skip.Exception as skipped:
            pytest.fail(f"skipped itself: {skipped}")


def scenarios():
    """Those of the installed version."""
    name = f"pynn-{version('pyNN')}"
    if not (FOLDER / name).exists():
        with TemporaryDirectory() as folder:
            wanted = f"pyNN=={version('pyNN')}"
            command = [sys.executable, "-m", "pip", "download", "-q", "--no-binary", "pyNN", "--no-deps", wanted]
            subprocess.run([*command, "--dest", folder], check=True)
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                members = [each for each in archive if each.isfile() and "/test/system/scenarios/" in each.name]
                files = {Path(each.name).name: archive.extractfile(each).read() for each in members}
        (FOLDER / name / "scenarios").mkdir(parents=True)
        for file, content in files.items():
            (FOLDER / name / "scenarios" / file).write_bytes(content)
    return FOLDER / name / "scenarios"


def main():
    parser = argparse.ArgumentParser("python -m tests.conformance.pynn", epilog="Other arguments go to pytest.")
    parser.add_argument("--quick", action="store_true", help="leave out the slow scenarios")
    parser.add_argument("--device", default="auto", help="as for spikenet.Simulation")
    options, others = parser.parse_known_args()
    plugin, folder = OnSpikenet({"device": options.device}, SLOW if options.quick else ()), scenarios()
    settings = ["-c", os.devnull, "--rootdir", folder, "--confcutdir", folder, "-p", "no:cacheprovider"]
    with TemporaryDirectory() as scratch, chdir(scratch):  # Some scenarios write files.
        return pytest.main([*map(str, [folder, *settings]), "-q", "-rs", "--disable-warnings", *others], [plugin])


if __name__ == "__main__":
    sys.exit(main())
