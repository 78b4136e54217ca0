"""The gallery: runs every network in networks/, and shows its picture beside its docstring and source."""

import inspect
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import matplotlib
import pint
from matplotlib import pyplot

import spikenet as sn

from .pages import ROOT
from .pictures import DEFAULT, PICTURES

SEED = 1
INTRODUCTION = f"""# Gallery

The networks in `networks/`, which come with spikenet: `spikenet run coba` runs one, and
`from spikenet.networks import coba` imports it. Each picture is drawn from a run with seed {SEED}
when this site is built. Most runs are short, but a network has its full size unless it is marked as scaled down.
"""


def _draw(folder: Path, name: str) -> None:
    matplotlib.use("agg")
    picture = PICTURES.get(name, DEFAULT)
    sim = sn.Simulation(import_module(f"spikenet.networks.{name}").build(**picture.settings), seed=SEED)
    figure = picture.draw(sim, sim.run(picture.duration, progress=False))
    figure.savefig(folder / f"{name}.png", dpi=140)
    pyplot.close(figure)
    sim.close()


def _as_code(value: object) -> str:
    return f"{value.magnitude} * {value.units:~}" if isinstance(value, pint.Quantity) else repr(value)


def _entry(name: str) -> str:
    module, picture = import_module(f"spikenet.networks.{name}"), PICTURES.get(name, DEFAULT)
    settings = ", ".join(f"{key}={_as_code(value)}" for key, value in picture.settings.items())
    scaled = f" **Scaled down:** {picture.scaled_down}." if picture.scaled_down else ""
    return f"""
## {name}

{inspect.getdoc(module)}

```{{figure}} networks/{name}.png
:alt: {name}: {picture.caption}

{picture.caption} `{name}.build({settings})`, run for {picture.duration:~g}.{scaled}
```

<details><summary>Source of networks/{name}.py</summary>

```python
{inspect.getsource(module)}```

</details>
"""


def write(sources: Path) -> None:
    others = {path.stem for path in (ROOT / "networks").glob("[!_]*.py")} - set(PICTURES)
    names, folder = [*PICTURES, *sorted(others)], sources / "networks"
    folder.mkdir()
    # Much of the time goes to compiling kernels, on one core. OpenCL does not survive a fork.
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for name, _ in zip(names, pool.map(partial(_draw, folder), names), strict=True):
            print(f"Drew {name}", flush=True)
    (sources / "networks.md").write_text(INTRODUCTION + "".join(map(_entry, names)), encoding="utf-8")
