"""Install the package as users do, away from the checkout, and run the README, the examples and the tests there.

It is tried as a wheel with no extras on the newest versions, and from a git URL with the lowest versions that
pyproject.toml allows. Both must print the same, and pass the tests that need no extras. Only what is committed is
installed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = sorted(ROOT.glob("scripts/examples/*.py"))
VARIABLES = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
VARIABLES |= {"MPLBACKEND": "Agg", "PIP_ROOT_USER_ACTION": "ignore"}
# The newest releases of some libraries, such as scikit-learn 1.10, need a newer Python than our lowest.
NEWEST_PYTHON = "3.14"
FOR_TESTS = ["pytest", "polars", "pyarrow"]
STORED = """
import cvwrapr_py as cw
assert "site-packages" in cw.__file__, cw.__file__
cw.set_seed(1)
cw.write_rds(cw.cv_glmnet(cw.rnorm(300).reshape(100, 3), cw.rnorm(100)), "cv.rds")
print(cw.read_rds("cv.rds"))
"""


def run(*command: str | Path, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, env=VARIABLES, text=True)


def try_out(lowest: bool) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder, url = Path(name), f"git+{ROOT.as_uri()}"
        python = folder / "env/bin/python"
        if lowest:
            venv.create(folder / "env", with_pip=True)
        else:
            packages = ["--override-channels", "-c", "conda-forge", f"python={NEWEST_PYTHON}", "pip"]
            run("micromamba", "create", "--yes", "--quiet", "--prefix", folder / "env", *packages, cwd=folder)
        run("git", "clone", "--quiet", ROOT, "source", cwd=folder)
        if lowest:
            needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
            wanted = [url, *(need.replace(">=", "==") for need in needs)]
        else:
            run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "./source", cwd=folder)
            wanted = [str(wheel) for wheel in folder.glob("*.whl")]
        run(python, "-m", "pip", "install", "--quiet", "--no-compile", *wanted, *FOR_TESTS, cwd=folder)
        (opening,) = re.findall(r"```python\n(>>>.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
        (folder / "readme.txt").write_text(re.sub(r"\n\n+", "\n", opening))
        shutil.copy(ROOT / "r_fixtures/rds/docs/cv.rds", folder)  # what the README's R script saves
        run(python, "-m", "doctest", "-o", "NORMALIZE_WHITESPACE", "readme.txt", cwd=folder)
        printed = "".join(
            run(python, "-Werror::FutureWarning", *job, cwd=folder)
            for job in [*([path] for path in EXAMPLES), ["-c", STORED]]
        )
        shutil.rmtree(folder / "source/cvwrapr_py")  # so that the tests get the installed package
        tests = [python, "-m", "pytest", "-q", "--no-extras", "--tb=short"]
        done = subprocess.run(tests, cwd=folder / "source", env=VARIABLES, capture_output=True, text=True)
        versions = "lowest" if lowest else "newest"
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\nThe tests fail on the {versions} versions.")
        print(f"On the {versions} versions: {done.stdout.splitlines()[-1]}")
        return printed


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        newest, oldest = pool.map(try_out, (False, True))
    if newest != oldest:
        sys.exit(f"The newest versions print:\n{newest}\nThe lowest print:\n{oldest}")
    print(f"The wheel and the git URL install, and {len(EXAMPLES)} examples print the same on the lowest versions.")
