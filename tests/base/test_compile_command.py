"""`python -m cvwrapr_py compile`."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from cvwrapr_py import __main__ as command
from cvwrapr_py.base import jit

PACKAGE = Path(command.__file__).parent
# In a process of its own, where no other test has called a kernel. Other shapes of x only add signatures.
REACHED = """
from cvwrapr_py import __main__ as command
from cvwrapr_py.base import kernel_cache
wanted = [(name, job) for name, job in command.jobs() if "," not in name or "small" in name or "binomial" in name]
command.jobs, name = lambda: wanted, kernel_cache.name
def spy(marked, *rest):
    print(marked.function.__module__, marked.function.__name__)
    return name(marked, *rest)
kernel_cache.name = spy
command.main()
"""


def kernels():
    for file in PACKAGE.rglob("*.py"):
        if "base.jit import" in file.read_text("utf-8"):
            importlib.import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
    functions = [marked.function for marked in jit.MARKED.values() if not marked.inline]
    return {f"{f.__module__} {f.__name__}" for f in functions if f.__module__.startswith("cvwrapr_py.")}


def test_it_reaches_every_kernel():
    """A new kernel needs a job in __main__.py."""
    printed = subprocess.check_output([sys.executable, "-c", REACHED, "compile"], cwd=PACKAGE.parent, text=True)
    assert kernels() - set(printed.splitlines()) == set()
    assert printed.splitlines()[-1].startswith("The compiled code is in")


def test_it_refuses_a_folder_that_cannot_be_written_to(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    monkeypatch.setattr(sys, "argv", ["cvwrapr_py", "compile"])
    with pytest.raises(SystemExit, match="Cannot write to"):
        command.main()
