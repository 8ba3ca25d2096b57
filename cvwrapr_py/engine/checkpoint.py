"""Finished splits kept in a folder, so that an interrupted run goes on where it stopped."""

from __future__ import annotations

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import joblib
import numpy as np

from cvwrapr_py.engine.identity import identity
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.rng.shared import stream

T = TypeVar("T")


class Entry(NamedTuple):
    """`draws` has the state before and after of each stream that the split drew from, by that stream's position."""

    value: Any
    draws: dict[int, tuple[Any, Any]]


def _sklearn_settings() -> list[str]:
    """Those that change what an estimator is given. Defaults are left out, so that loading it changes nothing."""
    settings = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else {}
    chosen = {name: settings.get(name) for name in ("enable_metadata_routing", "transform_output")}
    return [f"{name}={value}" for name, value in chosen.items() if value not in (None, False, "default")]


class Checkpoint:
    """A file for each split, named after the hashes of the job and of the split."""

    def __init__(self, folder: str | os.PathLike[str], job: Any, splits: Sequence[Any]) -> None:
        try:
            key, streams = identity((job, _sklearn_settings()))
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise InputError(
                "checkpoint cannot tell whether the learner, its data or its functions have changed, since "
                f"they hold something that cannot be pickled: {error.args[0][:200]}"
            ) from error
        self._folder, self._streams = Path(folder) / key, [stream(), *streams]
        self._names = [joblib.hash((key, split)) for split in splits]
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"checkpoint must be a folder that can be written to: {error}") from None

    def _read(self, name: str) -> Entry | None:
        try:
            check, payload = joblib.load(self._folder / name)
            return pickle.loads(payload) if check == joblib.hash((name, payload)) else None
        except Exception:  # a damaged pickle can raise anything
            return None

    def load(self) -> dict[int, Entry]:
        """The sound entries, by the split's position."""
        present = set(os.listdir(self._folder))
        entries = {k: self._read(name) for k, name in enumerate(self._names) if name in present}
        return {k: entry for k, entry in entries.items() if entry is not None}

    def resume(self, entry: Entry) -> Any:
        """Its value, with the streams moved on as the split moved them. None if it drew other numbers than are due."""
        if not all(np.array_equal(self._streams[k].state, before) for k, (before, _) in entry.draws.items()):
            return None
        for k, (_, after) in entry.draws.items():
            self._streams[k].state = after
        return entry.value

    def record(self, position: int, finish: Callable[[], T], lasting: Callable[[T], bool]) -> T:
        """Finish a split, and keep its value."""
        before = [source.state for source in self._streams]
        value = finish()
        states = enumerate(zip(before, [source.state for source in self._streams], strict=True))
        if lasting(value):
            self._write(self._names[position], Entry(value, {k: s for k, s in states if not np.array_equal(*s)}))
        return value

    def _write(self, name: str, entry: Entry) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            payload = cloudpickle.dumps(entry)
            joblib.dump((joblib.hash((name, payload)), payload), draft)
            draft.replace(self._folder / name)
        except (OSError, pickle.PicklingError, TypeError) as error:
            draft.unlink(missing_ok=True)
            cause = getattr(error, "strerror", error)
            warn(CVWarning(f"checkpoint could not keep a finished split, which a later run will repeat: {cause}"))
