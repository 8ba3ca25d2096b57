"""The pieces of text that caret's printouts are made of, on a console 80 characters wide."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.base.printing import CONSOLE_WIDTH, format_numbers, table
from cvwrapr_py.data.labels import label_text


def figures(values: Iterable[Any], digits: int = 7, undefined: str = "NA") -> list[str]:
    """A column in one format."""
    values = list(values)
    if all(isinstance(value, int | float | np.number) and not isinstance(value, bool) for value in values):
        return format_numbers(values, digits, undefined)
    return [label_text(value) for value in values]


def count_table(counts: pd.DataFrame) -> str:
    """A two-way table under the names of its dimensions."""
    labels, title = list(map(label_text, counts.index)), str(counts.index.name)
    widest = max(map(len, labels))
    stub = max(widest + 2, len(title))
    rows = [label.ljust(widest).rjust(stub) for label in labels]
    cells = np.reshape(figures(counts.to_numpy().ravel().tolist()), counts.shape)
    columns = [(label_text(name), cells[:, j].tolist()) for j, name in enumerate(counts.columns)]
    lines = []
    for k, line in enumerate(table(rows, columns).split("\n")):
        is_header = k % (len(rows) + 1) == 0
        lines += [" " * stub + str(counts.columns.name), title.ljust(stub) + line[stub:]] if is_header else [line]
    return "\n".join(lines)


def labelled_lines(pairs: Sequence[tuple[str, str]]) -> str:
    """Names aligned at their colons, below an empty line."""
    width = max(len(name) for name, _ in pairs)
    return "\n".join(["", *(f" {name:>{width}} : {text}" if name else "" for name, text in pairs)])


def spaced_table(columns: Sequence[tuple[str, Sequence[str]]]) -> str:
    """Columns two spaces apart, with their names on the left and their cells on the right. Wide tables go on below."""
    blocks: list[list[str]] = []
    for name, cells in columns:
        width = max(map(len, cells))
        lines = [f"  {text:<{max(width, len(name))}}" for text in (name, *(cell.rjust(width) for cell in cells))]
        if blocks and len(blocks[-1][0]) + len(lines[0]) < CONSOLE_WIDTH:
            blocks[-1] = [left + right for left, right in zip(blocks[-1], lines, strict=True)]
        else:
            blocks.append(lines)
    return "\n".join(line.rstrip() for block in blocks for line in block)


def folded(text: str) -> str:
    """caret breaks long text at the last space but one that fits on the line."""
    lines = []
    while len(text) > CONSOLE_WIDTH and len(spaces := [k for k in range(1, CONSOLE_WIDTH) if text[k].isspace()]) > 1:
        lines.append(text[: spaces[-2]])
        text = text[spaces[-2] :]
    return "\n".join([*lines, text])


def in_words(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
