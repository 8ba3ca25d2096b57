"""Every case against R: as recorded, and live on the stored inputs and on new ones."""

import pytest

from tests.harness.case import SUITES, assert_same, cases, recorded
from tests.harness.inputs import load

ALL = [pytest.param(suite, case, id=f"{suite}-{case.id}") for suite in SUITES for case in cases(suite)]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(("suite", "case"), ALL)
def test_recorded(suite, case):
    assert_same(case.ours(load(case.inputs)), recorded(suite)["results"][case.id], case.rtol)


@pytest.mark.live
@pytest.mark.parametrize(("suite", "case"), ALL)
def test_recording_is_what_r_gives(suite, case, open_r):
    theirs = case.theirs(open_r(case.environment, case.cvwrapr), load(case.inputs))
    assert_same(recorded(suite)["results"][case.id], theirs, case.rtol)


@pytest.mark.live
@pytest.mark.parametrize(("suite", "case"), [p for p in ALL if p.values[1].inputs])
def test_new_inputs(suite, case, open_r, live_seed):
    inputs = load(case.inputs, seed=[live_seed, *case.id.encode()])
    assert_same(case.ours(inputs), case.theirs(open_r(case.environment, case.cvwrapr), inputs), case.rtol)
