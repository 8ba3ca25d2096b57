"""A case is one computation in both languages. Its R result is recorded, or fetched live."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from tests.harness.session import CURRENT, ROOT

FIXTURES = ROOT / "r_fixtures"
SUITES = sorted(path.stem for path in (ROOT / "tests/cases").glob("[!_]*.py"))


@dataclass(frozen=True)
class Case:
    """`ours(inputs)` and `theirs(r, inputs)` return dicts of the same fields."""

    id: str
    ours: Callable
    theirs: Callable
    inputs: str | None = None
    rtol: float = 1e-8
    environment: str = CURRENT
    cvwrapr: bool = False


def cases(suite):
    return import_module(f"tests.cases.{suite}").CASES


@functools.cache
def recorded(suite):
    return json.loads((FIXTURES / f"{suite}.json").read_text(encoding="utf-8"))


def assert_same(ours, theirs, rtol):
    """Numbers agree to `rtol` of themselves, plus a hundredth of that of their field's largest."""
    assert set(ours) == set(theirs)
    for field, value in theirs.items():
        got, want = np.atleast_1d(np.asarray(ours[field])), np.atleast_1d(np.asarray(value))
        assert got.shape == want.shape, f"{field} has shape {got.shape}, and {want.shape} in R"
        if want.dtype.kind == "U":
            assert got.tolist() == want.tolist(), f"{field}: {got.tolist()}, and in R {want.tolist()}"
        else:
            scale = np.abs(want[np.isfinite(want)]).max(initial=0)
            atol = rtol * scale / 100 if scale > 1e-15 else 1e-15  # a field of zeros, but for rounding
            np.testing.assert_allclose(got.astype(float), want, rtol, atol, err_msg=field)
