"""An R environment in a process of its own, since rpy2 can embed only one R."""

import functools
import os
from pathlib import Path
from types import FunctionType

from joblib.externals.loky import ProcessPoolExecutor

from tests.harness import worker

ROOT = Path(__file__).parents[2]
CURRENT, PREVIOUS = "r45", "r44"  # glmnet 5.0, and glmnet 4.1 for the Cox iterates
VERSIONS = """
packages <- c("glmnet", "survival", if (has_cvwrapr) "cvwrapr")
c(list(R = as.character(getRversion())), sapply(packages, \\(p) format(packageVersion(p)), simplify = FALSE))
"""


class R:
    """`r(code, name=value, ...)` evaluates R code with those values bound, and returns plain arrays."""

    def __init__(self, environment):
        prefix = ROOT / ".r-envs" / environment
        if not (prefix / "lib/R").is_dir():
            raise RuntimeError(f"R is missing from {prefix}. Run: python scripts/install_r.py")
        variables = {
            "R_HOME": str(prefix / "lib/R"),
            "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{prefix / 'lib/R/lib'}{os.pathsep}{prefix / 'lib'}",
            "LC_ALL": "C.UTF-8",
            "RPY2_CFFI_MODE": "ABI",
            "MPLBACKEND": "Agg",
        }
        self._process = ProcessPoolExecutor(1, env=variables, initializer=worker.start)
        self.versions = {name: str(version[0]) for name, version in self(VERSIONS).items()}

    def __call__(self, code, /, **values):
        return self._process.submit(worker.evaluate, code, values).result()

    def run_test(self, test, arguments):
        """Runs a test in R's process. A copy is pickled by value, and so keeps pytest's rewritten asserts."""
        body = FunctionType(test.__code__, test.__globals__, "body", test.__defaults__, test.__closure__)
        return self._process.submit(worker.run_test, body, arguments).result()


@functools.cache
def connect(environment=CURRENT):
    return R(environment)
