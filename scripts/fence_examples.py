"""For the manual's reference: Markdown would take a docstring's `>>>` for nested quotations."""

import re
from typing import Any

import griffe


class FenceExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?ms)^>>>.*?(?=\n\n|\Z)", r"```pycon\n\g<0>\n```", obj.docstring.value)
