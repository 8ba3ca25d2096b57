"""Install the two R environments of the harness into .r-envs, and rpy2 into this Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENTS = {
    "r45": "r-base=4.5 r-glmnet=5.0 r-survival r-boot r-mass r-mlr r-kernlab r-e1071 r-statmod r-doparallel"
    " r-caret r-mlmetrics r-leaps r-car r-proc r-rms r-mlr3inferr r-mlr3learners r-islr2 r-pls"
    " r-dplyr r-gbm r-lmtest r-metrics r-modelr r-randomforest r-rocr r-rsample r-tune",
    "r44": "r-base=4.4 r-glmnet=4.1_10 r-survival r-kknn r-doparallel",
}


def main() -> None:
    if not shutil.which("micromamba"):
        sys.exit("micromamba is needed to install R: https://mamba.readthedocs.io")
    for name, packages in ENVIRONMENTS.items():
        prefix = ROOT / ".r-envs" / name
        action = "install" if (prefix / "conda-meta").is_dir() else "create"
        options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "-c", "conda-forge"]
        subprocess.run(["micromamba", action, *options, *packages.split()], check=True)
    # rpy2 needs an R to build. In ABI mode it needs no compiler, and then works with either R.
    prefix = ROOT / ".r-envs" / "r45"
    variables = {
        "R_HOME": str(prefix / "lib/R"),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "RPY2_CFFI_MODE": "ABI",
    }
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}[r]"]
    subprocess.run(install, check=True, env=os.environ | variables)


if __name__ == "__main__":
    main()
