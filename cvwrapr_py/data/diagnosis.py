"""Where data is at fault, and what probably happened to it on the way here."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cvwrapr_py.base.arrays import Bools
from cvwrapr_py.errors import InputError

ENCODE = " Encode categories with model_matrix."
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_FORMATTED = re.compile(r"\s*[-+\u2212(]?[$€£]?\s?[-+]?\d[\d.,'\s]*([eE][-+]?\d+)?[%$€£)]?\s*")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\ufeff"))  # a space of no width, and a byte order mark


def is_plain_number(text: str) -> bool:
    return text.isascii() and _NUMBER.fullmatch(text) is not None


def looks_like_number(text: str) -> bool:
    """Also with a decimal comma, a thousands mark, a currency or a per cent sign."""
    return bool(_NUMBER.fullmatch(text) or _FORMATTED.fullmatch(text))


def listed(items: Sequence[Any], most: int = 10) -> str:
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def place(index: Sequence[int], names: Sequence[str] | None) -> str:
    if len(index) < 2:
        return f"row {index[0] if len(index) else 0}"
    column = repr(names[index[1]]) if names else ", ".join(map(str, index[1:]))
    return f"row {index[0]}, column {column}"


def spread_of_missing(missing: Bools, names: Sequence[str] | None) -> str:
    """Sentences on the columns that have missing values, and on blank rows and columns."""
    if missing.ndim != 2 or min(missing.shape) < 2:
        return ""
    counts, blank = missing.sum(axis=0), np.count_nonzero(missing.all(axis=1))
    columns = [(names[j] if names else j, int(counts[j])) for j in np.flatnonzero(counts > blank).tolist()]
    text = f" Rows that are blank throughout: {blank}." if blank else ""
    if empty := [column for column, count in columns if count == len(missing)]:
        text += f" Columns that are blank throughout: {listed(empty)}."
    if len(columns) > max(len(empty), 1):
        text += f" By column: {', '.join(f'{c!r} has {n}' for c, n in columns[:10])}{', ...' * (len(columns) > 10)}."
    return text


def misread_numbers(column: Sequence[Any]) -> tuple[int, str] | None:
    """If a column with text is mostly numbers: the row that shows why it is text, and advice."""
    texts = [(row, value) for row, value in enumerate(column) if isinstance(value, str)]
    odd = [(row, value) for row, value in texts if not _NUMBER.fullmatch(value)]
    words = [row for row, value in odd if not _FORMATTED.fullmatch(value)]
    others = sum(isinstance(value, int | float) and value == value for value in column)
    if not texts or 2 * len(words) >= len(texts) + others:
        return None
    if len(odd) > len(words):
        return next(row for row, value in odd if _FORMATTED.fullmatch(value)), (
            " It looks like numbers with a decimal comma, a thousands mark, an odd sign or a unit. "
            "Tell the reader their format, as with decimal=',' or thousands=',' in pandas.read_csv."
        )
    if words:
        return words[0], (
            f" The column is numbers read as text, apart from {len(words)} of its values. "
            "Correct those or drop their rows, and convert it with pandas.to_numeric."
        )
    return texts[0][0], " These are numbers read as text: convert them with astype(float)."


def not_numeric(array: Any, index: tuple[int, ...], name: str, names: Sequence[str] | None) -> InputError:
    """The error for an array of objects whose entry at `index` is no number."""
    value, predictors, advice = array[index], name in ("x", "X", "newx"), ""
    if isinstance(value, list | tuple | np.ndarray):
        return InputError(f"{name} must be numbers in rows of one length, but has a sequence at {place(index, names)}.")
    if not isinstance(value, str):
        found = f"a {type(value).__name__}"
    else:
        if index and (misread := misread_numbers(array[(slice(None), *index[1:])].tolist())):
            index, advice = (misread[0], *index[1:]), misread[1]
            advice += " If they are categories, encode them with model_matrix." * predictors
        elif several_columns(names):
            advice = several_columns(names)
        elif name == "y":
            advice = " For classes, pass family='binomial' or 'multinomial'."
        elif predictors:
            advice = ENCODE
        found = f"the text {str(array[index])[:60]!r}"
    if names and array.ndim == 2:
        texts = [names[j] for j, column in enumerate(array[:1000].T) if any(isinstance(v, str) for v in column)]
        advice += f" The columns with text are {listed(texts)}." if len(texts) > 1 else ""
    return InputError(f"{name} must be numeric, but has {found} at {place(index, names)}.{advice}")


def several_columns(names: Sequence[str] | None) -> str:
    """On a file that was read with the wrong separator."""
    if names and len(names) == 1 and (mark := re.search("[;\t|]", names[0])):
        return f" Its one column looks like several: read the file with sep={mark[0]!r}."
    return ""


def lookalikes(labels: Iterable[Any], case: bool = True, blank: bool = True) -> str:
    """On a label that is blank, or is another but for spaces or case. Short codes, as Aa and aa, may differ."""
    seen: dict[str, str] = {}
    for label in (label for label in labels if isinstance(label, str)):
        bare = " ".join(unicodedata.normalize("NFC", label).translate(_INVISIBLE).split())
        if blank and not bare:
            return f" The label {label!r} is blank, and may stand for a missing value."
        if (first := seen.setdefault(bare.casefold() if case and len(bare) > 2 else bare, label)) != label:
            if unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", label):
                return f" The labels {first!a} and {label!a} are the same text in two Unicode forms."
            return f" The labels {first!r} and {label!r} differ only in case or spaces."
    return ""
