"""Every kind of result goes through a file and comes back whole, and the frozen files of each format still open."""

import dataclasses
import gzip
import inspect
import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.storage import LeftOut
from cvwrapr_py.rds import classes
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.stored import TABLE, stored_fields
from tests.harness.every_result import RESULTS, SECRET, frozen_path, made
from tests.harness.results import assert_identical

# These are made of scikit-learn's fitted models, or exist only while a cross-validation runs.
NEVER_STORED = ("EstimatorFit", "PrunedTree", "Ready", "PathLearner")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same_fields(ours, back, place):
    """Down to the arrays, but for what a file leaves out."""
    if isinstance(back, LeftOut):
        return
    if hasattr(type(ours), "_restored") or (dataclasses.is_dataclass(ours) and not isinstance(ours, cw.Family)):
        assert isinstance(ours, type(back)), place
        ours, back = stored_fields(ours), stored_fields(back)
    if isinstance(ours, dict | tuple | list):
        assert (type(ours), len(ours)) == (type(back), len(back)), place
        for key in ours if isinstance(ours, dict) else range(len(ours)):
            assert_same_fields(ours[key], back[key], f"{place}.{key}")
    elif not (isinstance(ours, float) and np.isnan(ours) and np.isnan(back)):
        assert_identical(ours, back, place)


def predicted(result, rows):
    values = cw.predict(result, rows)
    return values.to_frame() if isinstance(values, Result) else pd.DataFrame(values)


def drawn(result):
    result.plot()
    figure = plt.gcf()
    figure.set_dpi(20)
    figure.canvas.draw()
    pixels = np.array(figure.canvas.buffer_rgba())
    plt.close("all")
    return pixels


@pytest.mark.parametrize("name", RESULTS)
def test_it_comes_back_whole(name, tmp_path):
    result, rows = made(name)
    cw.write_rds(result, path := tmp_path / "a.rds")
    back = cw.read_rds(path)
    assert (type(back), str(back)) == (type(result), str(result))
    assert_same_fields(result, back, name)
    if rows is not None:
        assert_identical(predicted(back, rows), predicted(result, rows))
    if isinstance(result, Result):
        assert_identical(back.to_frame(), result.to_frame())
    if inspect.isfunction(getattr(type(result), "plot", None)) and name != "caret glm":  # which has nothing tuned
        np.testing.assert_array_equal(drawn(back), drawn(result))
    contents = gzip.decompress(path.read_bytes())
    assert SECRET.encode() not in contents
    assert not [module for module in classes.own_modules() if module.__name__.encode() in contents]


def classes_within(value):
    if classes.is_own(type(value)) and not isinstance(value, cw.Family):
        return {type(value)}.union(*map(classes_within, stored_fields(value).values()))
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return set().union(*map(classes_within, parts))


def own_classes():
    return [cls for module in classes.own_modules() for cls in classes.classes_in(module)]


def test_no_kind_of_result_is_untested():
    """A new kind needs a line in tests/harness/every_result.py."""
    tested = {base for name in RESULTS for cls in classes_within(made(name)[0]) for base in cls.__mro__}
    kinds = [cls for cls in own_classes() if issubclass(cls, Result) and cls.__name__ not in NEVER_STORED]
    assert [cls.__name__ for cls in kinds if cls not in tested] == []


def test_a_stored_name_and_its_fields_tell_the_class():
    for one, other in itertools.permutations(filter(classes.is_storable, own_classes()), 2):
        if one.__name__ == other.__name__:
            assert not classes.fits(other, one.__name__, classes.declared(one) or ()), f"{one} would open as {other}"


@pytest.mark.parametrize("path", sorted(frozen_path("").parent.glob("*.rds")), ids=lambda path: path.stem)
def test_a_frozen_file_opens_as_it_was(path):
    """These stand for users' files. After a release, a class that changes must still read its old fields."""
    back, stated = cw.read_rds(path), read_record(path)
    assert "cannot be printed" not in str(back)
    if stated.kind == "list" and TABLE in stated.fields:
        table = cw.RRecord(stated.having({"cvwrapr_py": None}), cw.rds.convert.read_part)[TABLE]
        ours = back.to_frame().select_dtypes("number")
        np.testing.assert_allclose(ours.to_numpy(float), table[ours.columns].to_numpy(float), 1e-9)
    name = next(name for name in RESULTS if frozen_path(name) == path)
    result, rows = made(name)
    assert type(back) is type(result)
    if rows is not None:
        pd.testing.assert_frame_equal(predicted(back, rows), predicted(result, rows), rtol=1e-6)


def test_every_kind_has_a_frozen_file():
    assert [name for name in RESULTS if not frozen_path(name).exists()] == []
