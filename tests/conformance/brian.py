"""Runs the standalone-compatible tests in Brian's wheel on spikenet: `python -m tests.conformance.brian`."""

import argparse
import sys
from pathlib import Path

import brian2
import numpy as np
import pytest
from brian2.tests import PreferencePlugin

import spikenet.brian  # noqa: F401

#: The tests that spikenet refuses, by their files or names, and why. The manual lists them too.
EXCEPTIONS = {
    "test_GSL.py": "It uses GSL.",
    "test_spatialneuron.py": "It has compartments.",
    "test_functions.py::test_user_defined_function": "It calls a function in C++.",
}
#: `--quick` leaves out those that run long, or on which Brian's own algebra takes minutes, and
#: takes every third of the rest.
SLOW = ("rounding", "invalid_values", "test_GSL", "test_spatialneuron")


def pytest_addoption(parser):
    parser.addoption("--stride", type=int, default=1, help="runs only one test in so many")


@pytest.hookimpl(trylast=True)  # After -k and -m have chosen.
def pytest_collection_modifyitems(config, items):
    """Expects the refusal of each exception, so that the list cannot go stale. Those for GSL then skip themselves."""
    items[:] = items[:: config.getoption("stride")]
    for item in items:
        for start, reason in EXCEPTIONS.items():
            if start in (item.path.name, f"{item.path.name}::{item.name}"):
                is_strict = item.get_closest_marker("gsl") is None
                item.add_marker(pytest.mark.xfail(reason=reason, raises=NotImplementedError, strict=is_strict))


def main():
    parser = argparse.ArgumentParser("python -m tests.conformance.brian", epilog="Other arguments go to pytest.")
    parser.add_argument("--on", default="auto", help="spikenet's device")
    parser.add_argument("--float32", action="store_true", help="sets Brian's preference for that")
    parser.add_argument("--quick", action="store_true", help="a third of the quick ones, on the NumPy reference")
    options, others = parser.parse_known_args()
    plugin = PreferencePlugin({"core.default_float_dtype": np.float32 if options.float32 else np.float64})
    plugin.device, plugin.device_options = "spikenet", {"on": "reference" if options.quick else options.on}
    package = Path(brian2.__file__).parent
    arguments = [package / "tests", "-c", package / "tests" / "pytest.ini", "--confcutdir", package, "-q"]
    arguments += ["-m", "standalone_compatible", "-p", "no:cacheprovider", "-p", "no:logging", "--disable-warnings"]
    arguments += ["-p", __spec__.name]  # By name, so that the workers of `-n` load it too.
    if options.quick:
        arguments += ["-k", " and ".join(f"not {each}" for each in SLOW), "--stride=3"]
    return pytest.main([*map(str, arguments), *others], plugins=[plugin])


if __name__ == "__main__":
    sys.exit(main())
