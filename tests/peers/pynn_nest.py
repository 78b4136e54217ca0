"""Writes pynn_nest.npz, with what the scripts in pynn_scripts.py give on PyNN 0.13.0 and NEST 3.10.0.

Run it in an environment that has those: `PYTHONPATH=tests python tests/peers/pynn_nest.py`.
"""

from pathlib import Path

import numpy as np
import pyNN.nest
from pynn_scripts import SCRIPTS

# As released, NEST's back end lacks the names of these variables.
pyNN.nest.IF_cond_exp_gsfa_grr.variable_map |= {"g_r": "g_rr", "g_s": "g_sfa"}
pyNN.nest.IF_curr_delta.variable_map = {"v": "V_m"}
found = {f"{script.__name__}: {name}": values for script in SCRIPTS for name, values in script(pyNN.nest).items()}
np.savez_compressed(Path(__file__).with_suffix(".npz"), **found)
