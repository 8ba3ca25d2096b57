"""Record R's results in r_fixtures. Usage: python -m scripts.record_fixtures [SUITE ...]"""

import json
import sys

import numpy as np

from tests.cases.rds import write_missing_files
from tests.cases.saved_models import write_missing_models
from tests.harness.case import FIXTURES, SUITES, cases
from tests.harness.inputs import SHAPES, load, simulate
from tests.harness.session import connect


def record(suite: str) -> None:
    versions, lines = {}, []
    for case in cases(suite):
        r = connect(case.environment)
        if case.cvwrapr and "cvwrapr" not in r.versions:
            sys.exit(f"{suite} needs cvwrapr in R {r.versions['R']}. Install it from CRAN.")
        versions[case.environment] = r.versions
        result = {k: np.asarray(v).tolist() for k, v in case.theirs(r, load(case.inputs)).items()}
        lines.append(f"{json.dumps(case.id)}: {json.dumps(result, separators=(',', ':'))}")
    # One case a line keeps the diffs readable.
    results = ",\n".join(lines)
    text = f'{{"versions": {json.dumps(versions)},\n"results": {{\n{results}\n}}}}\n'
    (FIXTURES / f"{suite}.json").write_text(text, encoding="utf-8")
    print(f"{suite}: {len(lines)} cases")


if __name__ == "__main__":
    for seed, name in enumerate(SHAPES):
        if not (path := FIXTURES / "inputs" / f"{name}.csv").exists():
            simulate(name, seed).to_csv(path, index=False)
    write_missing_files()
    write_missing_models()
    for name in sys.argv[1:] or SUITES:
        record(name)
