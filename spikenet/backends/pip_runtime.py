"""Makes the OpenCL runtime of the `cpu` extra visible. Its own .icd file names a path that does not exist."""

import os
import site
import sysconfig
from pathlib import Path


def announce() -> None:
    """The loader reads this variable at the process's first OpenCL call, and still finds all other platforms."""
    listed = [each for each in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if each]
    places = (Path(prefix, "lib", "libintelocl.so") for prefix in (sysconfig.get_path("data"), site.getuserbase()))
    library = next((str(place) for place in places if os.path.exists(place)), None)
    if library and not any(each.endswith("libintelocl.so") for each in listed):
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join([*listed, library])
