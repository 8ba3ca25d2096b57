"""Turn numpydoc into Markdown, for the manual's reference.

griffe's own parser gives all the names in "test, k, scale" the type and the default of the first.
"""

import re
from typing import Any

import griffe


def _entry(match: re.Match[str]) -> str:
    """A line such as "x : array" and its indented description, as an entry of a definition list."""
    names, _, kind = match["head"].partition(" : ")
    head = f"`{names}` : {kind}" if kind else f"`{names}`"
    return f"{head}\n:   {match['text'].lstrip()}\n\n"


def _prose(text: str) -> str:
    """Outside code, Markdown would take "<none>" for a tag."""
    return re.sub(r"`[^`]*`|<", lambda found: "&lt;" if found[0] == "<" else found[0], text)


def as_markdown(docstring: str) -> str:
    parts = []
    for position, part in enumerate(re.split(r"(?ms)(^>>>.*?)(?=\n\n|\Z)", docstring)):
        if position % 2:
            parts.append(f"```pycon\n{part}\n```")
        else:
            part = re.sub(r"(?m)^(.+)\n-{3,}\n", r"\n**\1**\n\n", part)
            parts.append(_prose(re.sub(r"(?m)^(?P<head>\S.*)(?P<text>(\n+    .*)+)", _entry, part)))
    return "".join(parts)


class RenderNumpydoc(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = as_markdown(obj.docstring.value)
