"""Time cvwrapr_py beside its peers, check that the answers agree, and keep each result in results.json.

A section is a file in this folder with a TITLE and ROWS. `SECTION:TEXT` runs its rows whose names hold that text.
The tables and the chart of docs/performance.md are then made from the kept results.
"""

import argparse
import platform
import re
import sys
import time
import traceback
import warnings
from importlib.metadata import version
from pathlib import Path

from cvwrapr_py.base.threads import core_count
from scripts.benchmarks import page
from scripts.benchmarks.results import Results, sections
from scripts.benchmarks.timing import Timing
from tests.harness.session import CURRENT, PREVIOUS, connect


def machine() -> str:
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    ours = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    new, old = (connect(name).versions for name in (CURRENT, PREVIOUS))
    return (
        f"The machine has {core_count()} cores of an {cpu[0]}. It ran Python {platform.python_version()}, {ours}, "
        f"R {new['R']} and glmnet {new['glmnet']}, with glmnet {old['glmnet']} for Cox paths."
    )


def chosen(requests: list[str]) -> list[tuple[str, str]]:
    """The section and the name of each row that is asked for."""
    rows = []
    for request in requests or sections():
        section, _, text = request.partition(":")
        if section not in sections():
            sys.exit(f"There is no section {section!r}. The sections are {', '.join(sections())}.")
        if not (names := [name for name in sections()[section].ROWS if text in name]):
            sys.exit(f"No row of {section} has {text!r} in its name. --list shows the rows.")
        rows += [(section, name) for name in names]
    return rows


def describe(section: str, name: str, timing: Timing | None) -> str:
    if timing is None:
        return f"{section}: {name}: not measured"
    times = ", ".join(f"{who} {seconds:.3g} s" for who, seconds in ({"ours": timing.ours} | timing.peers).items())
    short = f", short of {timing.goal:.3g}" if timing.ratio < timing.goal else ""
    remarks = "".join(f"; {remark}" for remark in (timing.gap and f"difference {timing.gap}", timing.note) if remark)
    return f"{section}: {name}: {times}; ratio {timing.ratio:.3g}{short}{remarks}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.benchmarks.run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="SECTION[:TEXT]", help="by default, every row")
    parser.add_argument("--list", action="store_true", help="show the rows with their kept results, and time nothing")
    parser.add_argument("--page", action="store_true", help="remake the page from the kept results, and time nothing")
    parser.add_argument("--trial", action="store_true", help="keep nothing, as on a busy machine")
    options, results, failures = parser.parse_args(), Results(), []
    if options.page:
        return page.write(results)
    warnings.simplefilter("ignore", UserWarning)
    for section, name in chosen(options.rows):
        if options.list:
            print(describe(section, name, results.get(section, name)))
            continue
        start = time.perf_counter()
        try:
            timing = sections()[section].ROWS[name]()
        except Exception:
            traceback.print_exc()
            failures.append(f"{section}: {name}")
            continue
        print(f"{describe(section, name, timing)} [{time.perf_counter() - start:.0f} s]", flush=True)
        if not options.trial:
            results.keep(section, name, timing, machine())
            page.write(results)
    if failures:
        sys.exit("These rows failed:\n" + "\n".join(failures))


if __name__ == "__main__":
    main()
