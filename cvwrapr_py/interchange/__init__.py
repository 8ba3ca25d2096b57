"""R's objects and files, and comparisons with R's results. Nothing here needs R."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvwrapr_py.interchange.comparison import compare
    from cvwrapr_py.interchange.files import read_rds, write_rds
    from cvwrapr_py.interchange.report import Report

# Reading a frame should not have to import the solver.
_HOME = {"compare": "comparison", "read_rds": "files", "write_rds": "files", "Report": "report"}
__all__ = ["Report", "compare", "read_rds", "write_rds"]


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
