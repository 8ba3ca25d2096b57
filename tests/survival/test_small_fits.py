"""A small Cox fit runs uncompiled, with the digits of the compiled one."""

import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
import cvwrapr_py as cw
from cvwrapr_py.base import jit

random = np.random.default_rng(1)
data = {name: random.uniform(0.5, 2, 60) for name in "abcw"}
data |= {"start": random.integers(0, 5, 60), "stop": random.integers(5, 20, 60), "died": random.integers(0, 2, 60)}

def figures():
    models = [cw.coxph(f"Surv({times}, died) ~ a + b + c", data, weights="w") for times in ("stop", "start, stop")]
    return [(model.coefficients.tolist(), model.summary().to_frame().to_numpy().tolist()) for model in models]

plain = figures()
assert "numba" not in sys.modules
jit.PLAIN_STEPS = 0
assert figures() == plain
assert "numba" in sys.modules
"""


def test_a_small_script_loads_no_compiler_and_gets_the_same_digits():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
