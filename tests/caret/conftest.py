import pytest

from tests.harness.caret import study


def _with_outcome(table, name):
    frame = study(table)
    return frame.filter(regex=r"^(x\d|arm)$").assign(y=frame[name])


@pytest.fixture
def numbers(table):
    return _with_outcome(table, "real")


@pytest.fixture
def classes(table):
    return _with_outcome(table, "sick")
