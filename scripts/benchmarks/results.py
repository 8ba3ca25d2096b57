"""The benchmark's sections, and the results that are kept for them."""

import functools
import importlib
import json
from pathlib import Path
from types import ModuleType

from scripts.benchmarks.timing import Timing

FOLDER = Path(__file__).parent
FILE = FOLDER / "results.json"


@functools.cache
def sections() -> dict[str, ModuleType]:
    names = [file.stem for file in sorted(FOLDER.glob("*.py")) if "\nTITLE = " in file.read_text("utf-8")]
    return {name: importlib.import_module(f"scripts.benchmarks.{name}") for name in names}


class Results:
    """Timings by section and row. All are from one machine."""

    def __init__(self) -> None:
        kept = json.loads(FILE.read_text("utf-8")) if FILE.exists() else {"machine": "", "rows": {}}
        self.machine, self._rows = kept["machine"], kept["rows"]

    def get(self, section: str, name: str) -> Timing | None:
        fields = self._rows.get(section, {}).get(name)
        return fields and Timing(**fields)

    def of(self, section: str) -> dict[str, Timing]:
        """The section's measured rows, in its own order."""
        return {name: timing for name in sections()[section].ROWS if (timing := self.get(section, name))}

    def keep(self, section: str, name: str, timing: Timing, machine: str) -> None:
        if machine != self.machine:
            self.machine, self._rows = machine, {}
        peers = {peer: float(f"{seconds:.4g}") for peer, seconds in timing.peers.items()}
        rounded = timing._replace(ours=float(f"{timing.ours:.4g}"), peers=peers)
        self._rows.setdefault(section, {})[name] = rounded._asdict()
        text = json.dumps({"machine": self.machine, "rows": self._rows}, indent=1, ensure_ascii=False)
        FILE.write_text(text + "\n", "utf-8")
