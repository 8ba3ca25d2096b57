import inspect
import re

import matplotlib
import matplotlib.pyplot as plt
import pytest

import cvwrapr_py as cw
from tests.harness.inputs import predictors, stored
from tests.harness.session import CURRENT, connect

matplotlib.use("Agg")
_used = {}
EXTRAS = ("glum", "sksurv", "distributed", "lightgbm", "xgboost", "statsmodels")


def pytest_addoption(parser):
    parser.addoption("--live", action="store_true", help="run the tests that call R, and only those")
    parser.addoption("--no-extras", action="store_true", help="skip the tests that need a library that is missing")
    parser.addoption("--live-seed", type=int, default=1, help="seed of the live tests' random inputs")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return _skipped_without_extra(report, collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    return _skipped_without_extra(report, item.config)


def _skipped_without_extra(report, config):
    """With --no-extras, what fails for want of an optional library is skipped."""
    if report.failed and config.getoption("--no-extras"):
        lacking = re.findall(r"No module named '(\w+)", report.longreprtext)
        if lacking and lacking[-1] in EXTRAS:
            report.outcome, report.longrepr = "skipped", (report.nodeid, 0, f"needs {lacking[-1]}")
    return report


def pytest_collection_modifyitems(config, items):
    wanted = [item for item in items if bool(item.get_closest_marker("live")) == config.getoption("--live")]
    config.hook.pytest_deselected(items=list(set(items) - set(wanted)))
    items[:] = wanted


def open_environment(environment=CURRENT, cvwrapr=False):
    """Connects to an R environment. A missing R is a failure, and only a missing cvwrapr a skip."""
    session = _used[environment] = connect(environment)
    if cvwrapr and "cvwrapr" not in session.versions:
        pytest.skip("R has no cvwrapr")
    return session


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """A test marked `live(inside=environment, cvwrapr=...)` runs in that R's process, where it can use the bridge."""
    marker = pyfuncitem.get_closest_marker("live")
    if marker is None or "inside" not in marker.kwargs:
        return None
    session = open_environment(marker.kwargs["inside"], marker.kwargs.get("cvwrapr", False))
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    if failure := session.run_test(pyfuncitem.obj, arguments):
        pytest.fail(failure, pytrace=False)
    return True


@pytest.fixture
def open_r():
    return open_environment


@pytest.fixture
def r(open_r):
    return open_r()


@pytest.fixture
def live_seed(request):
    return request.config.getoption("--live-seed")


def pytest_terminal_summary(terminalreporter):
    if not _used:
        terminalreporter.write_line("R was not called: only recorded results were checked.")
    for session in _used.values():
        versions = ", ".join(f"{name} {version}" for name, version in session.versions.items())
        terminalreporter.write_line(f"Checked live against {versions}.")
        if "cvwrapr" not in session.versions:
            terminalreporter.write_line("That R has no cvwrapr: only its recorded results were checked.")


@pytest.fixture
def table():
    return stored("tall").copy()


@pytest.fixture
def x(table):
    return predictors(table)


@pytest.fixture
def foldid(table):
    return table["foldid"].to_numpy()


@pytest.fixture(autouse=True)
def seed_the_shared_stream():
    """A test that draws gets the same numbers on every run, and in any order."""
    cw.set_seed(1)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def cluster():
    from distributed import Client

    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        yield client
