"""Data sets from R's packages, fetched when a live test runs."""

import functools
import tempfile
from pathlib import Path

import cvwrapr_py as cw


@functools.cache
def _fetched(r, name):
    package, _, data_set = name.partition("::")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.rds")
        code = "saveRDS(as.data.frame(getExportedValue(package, name)), path)"
        r(code, package=package, name=data_set, path=str(path))
        return cw.read_rds(path)


def real_data(r, name):
    """A frame such as "ISLR2::Hitters", with its factors, missing values and row names."""
    return _fetched(r, name).copy()
