import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cvwrapr_py as cw
from tests.harness.session import ROOT


def test_a_learner_a_measure_a_scheme_and_a_result_each_take_one_file(tmp_path):
    shutil.copytree(Path(cw.__file__).parent, tmp_path / "cvwrapr_py", ignore=shutil.ignore_patterns("__pycache__"))
    *files, use = re.findall(r"```py\n(.*?)```", (ROOT / "docs/contributing.md").read_text("utf-8"), re.DOTALL)
    assert len(files) == 4
    for text in files:
        (tmp_path / text.split()[1]).write_text(text)
    subprocess.run([sys.executable, "-c", use], cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True)
