"""Set up .venv, then run the example or the tests in it. Needs only Python 3.11 or later.

python scripts/run.py example
python scripts/run.py test [PYTEST ARGUMENTS]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "example": ("", ["scripts/examples/breast_cancer.py"]),
    "test": ("test", ["-m", "pytest", "-q"]),
}


def install(extra: str) -> None:
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    wanted, done = (ROOT / "pyproject.toml").read_bytes(), VENV / f"installed-{extra}"
    if not done.exists() or done.read_bytes() != wanted:
        print("Installing into .venv ...", flush=True)
        subprocess.run(
            [PYTHON, "-m", "pip", "install", "-q", "-e", f".[{extra}]" if extra else "."], cwd=ROOT, check=True
        )
        done.write_bytes(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, command = TASKS[sys.argv[1]]
    install(extra)
    sys.exit(subprocess.run([PYTHON, *command, *sys.argv[2:]], cwd=ROOT).returncode)
