"""Runs the standalone-compatible tests in Brian's wheel on spikenet: `python -m tests.conformance.brian`."""

import argparse
import sys
from pathlib import Path

import brian2
import numpy as np
import pytest
from brian2.tests import PreferencePlugin

import spikenet.brian  # noqa: F401

COMPARTMENTS, GSL, TARGET_CODE = "it has compartments", "it uses GSL", "it has a function in C++ or Python"
#: The tests that spikenet must refuse, by the start of their names.
EXCEPTIONS = {
    "test_GSL.py": GSL,
    "test_spatialneuron.py": COMPARTMENTS,
    "test_functions.py::test_user_defined_function": TARGET_CODE,
}


class Exceptions:
    """Expects a refusal of each exception, so that the list cannot go stale."""

    def pytest_collection_modifyitems(self, items):
        for item in items:
            name = f"{item.path.name}::{item.name}"
            for start, reason in EXCEPTIONS.items():
                if name.startswith(start):
                    item.add_marker(pytest.mark.xfail(reason=reason, raises=NotImplementedError, strict=True))


def main():
    parser = argparse.ArgumentParser("python -m tests.conformance.brian", epilog="Other arguments go to pytest.")
    parser.add_argument("--on", default="auto", help="spikenet's device")
    parser.add_argument("--float32", action="store_true", help="sets Brian's preference for that")
    options, others = parser.parse_known_args()
    plugin = PreferencePlugin({"core.default_float_dtype": np.float32 if options.float32 else np.float64})
    plugin.device, plugin.device_options = "spikenet", {"on": options.on}
    package = Path(brian2.__file__).parent
    arguments = [package / "tests", "-c", package / "tests" / "pytest.ini", "--confcutdir", package, "-q"]
    arguments += ["-m", "standalone_compatible", "-p", "no:cacheprovider", "-p", "no:logging", "--disable-warnings"]
    arguments += others
    return pytest.main(list(map(str, arguments)), plugins=[plugin, Exceptions()])


if __name__ == "__main__":
    sys.exit(main())
