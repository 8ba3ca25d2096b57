import pytest

from tests.cases.regression import frame


@pytest.fixture
def data(table):
    return frame(table)[["y", "x", "z", "w", "a", "b", "size", "flag", "gap", "binary", "count", "x0", "x1", "my var"]]
