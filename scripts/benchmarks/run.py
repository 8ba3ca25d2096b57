"""Time cvwrapr_py beside its peers, check that the answers agree, and write the tables of docs/performance.md.

Usage: python -m scripts.benchmarks.run [TABLE ...]
"""

import platform
import re
import sys
import warnings
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from cvwrapr_py.base.threads import core_count
from scripts.benchmarks import (
    draws,
    experiments,
    fits,
    floors,
    growth,
    learners,
    paths,
    rds,
    regression,
    scoring,
    startup,
)
from tests.harness.session import CURRENT, PREVIOUS, ROOT, connect

PAGE = ROOT / "docs/performance.md"


def machine() -> Iterator[str]:
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    ours = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn", "scikit-survival"))
    r, old = (", ".join(f"{k} {v}" for k, v in connect(name).versions.items()) for name in (CURRENT, PREVIOUS))
    yield f"Measured on {core_count()} cores of an {cpu[0]}, with Python {platform.python_version()}, {ours}."
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    yield f"OpenBLAS ran its {' and '.join(sorted(kernels))} kernels."
    yield f"The R side has {r}, and for Cox fits {old}."


def write(name: str, lines: Iterator[str]) -> None:
    kept = []
    for line in lines:
        print(line, flush=True)
        kept.append(line)
    before, _, rest = PAGE.read_text().partition(opening := f"<!-- {name} -->\n")
    PAGE.write_text(before + opening + "\n".join(kept) + "\n" + rest[rest.index("<!-- end -->") :])


TABLES = {
    "machine": machine,
    "cv": paths.table,
    "interfaces": paths.interface_table,
    "floors": floors.table,
    "fits": fits.table,
    "scoring": scoring.table,
    "learners": learners.table,
    "regression": regression.table,
    "experiments": experiments.table,
    "rds": rds.table,
    "random": draws.table,
    "growth": growth.table,
    "startup": startup.table,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for name in sys.argv[1:] or TABLES:
        if name == "scoring" and "cvwrapr" not in connect().versions:
            print("R has no cvwrapr, so the computeError table is left as it was.")
        else:
            write(name, TABLES[name]())
