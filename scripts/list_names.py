"""Write the manual's table from R to here, and its reference. Usage: python -m scripts.list_names

The R names are the comments in the package's __init__.pyi files, and the `package::function` calls in the recipes.
"""

import ast
import re
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MARK = "<!-- python -m scripts.list_names writes the rest of this page. -->\n"
R_NAME = r"[\w.]+:::?[\w.]+"
NOT_IN_R = "not in R"
# The reference's sections. A name belongs to the longest of these modules that holds it.
SECTIONS = {
    "Functions for any result": ["base"],
    "Cross-validation": ["cv", "splits.folds", "measures.cvwrapr"],
    "glmnet": ["penalised", "cv.cv_glmnet", "cv.cva_glmnet", "cv.glmnet_result"],
    "Families": ["families"],
    "Other learners": ["estimators", "learners.estimator_path", "penalised.glum_path", "penalised.coxnet_path"],
    "Formula models": ["formula", "regression"],
    "Survival": ["survival", "regression.cox", "penalised.survfit"],
    "Experiments, as in mlr": ["experiments", "engine", "learners", "measures", "splits", "tasks"],
    "caret": ["caret"],
    "The bootstrap and an honest error": ["validation"],
    "ROC curves": ["measures.roc", "measures.roc_coords", "measures.roc_delong"],
    "Files": ["rds"],
    "The bridge to R": ["comparison", "rbridge"],
    "Random numbers": ["rng"],
    "Errors and warnings": ["errors"],
}


@dataclass(frozen=True)
class Name:
    path: str  # below cvwrapr_py, such as "caret.train"
    module: str
    is_class: bool
    comment: str = ""

    @property
    def in_r(self) -> list[str]:
        return re.findall(R_NAME, self.comment)

    @property
    def link(self) -> str:
        return f"[`cw.{self.path}`](reference.md#cvwrapr_py.{self.path})"

    @property
    def section(self) -> str:
        titles = {module: title for title, modules in SECTIONS.items() for module in modules}
        return titles[max((module for module in titles if f"{self.module}.".startswith(f"{module}.")), key=len)]


def _stub_names(prefix: str) -> list[Name]:
    package = import_module(f"cvwrapr_py.{prefix}".rstrip("."))
    source = (files("cvwrapr_py") / prefix.rstrip(".") / "__init__.pyi").read_text("utf-8")
    names = []
    for line in ast.parse(source).body:
        if isinstance(line, ast.ImportFrom) and line.module:
            name = line.names[0]
            comment = source.splitlines()[name.lineno - 1].partition("# ")[2]
            is_class = isinstance(getattr(package, name.name), type)
            names.append(Name(prefix + name.name, prefix + line.module, is_class, comment))
    return names


def public_names() -> list[Name]:
    classes = [
        Name(f"estimators.{name}", "estimators", True) for name in ("GlmnetRegressor", "GlmnetClassifier", "GlmnetCox")
    ]
    return [*_stub_names(""), *_stub_names("caret."), *_stub_names("rbridge."), *classes]


def recipe_links() -> dict[str, str]:
    """The first recipe that calls each R function."""
    links: dict[str, str] = {}
    for section in (ROOT / "docs/recipes.md").read_text("utf-8").split("\n## ")[1:]:
        heading = section.partition("\n")[0]
        anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
        for name in re.findall(R_NAME, section):
            links.setdefault(name, f"Recipe: [{heading}](recipes.md#{anchor})")
    return links


def porting_table(names: list[Name]) -> str:
    entries = recipe_links() | {r_name: name.link for name in names for r_name in name.in_r}
    ordered = sorted(entries, key=lambda r_name: re.split(":+", r_name.lower()))
    rows = [f"| `{r_name}` | {entries[r_name]} |" for r_name in ordered]
    functions = ", ".join(name.link for name in names if name.comment == NOT_IN_R)
    closing = f"These functions have no counterpart in R: {functions}. The [reference](reference.md) has the classes."
    return "\n".join(["", "| In R | Here |", "|---|---|", *rows, "", closing, ""])


def reference(names: list[Name]) -> str:
    lines = []
    for title in SECTIONS:
        members = sorted((name for name in names if name.section == title), key=lambda n: (n.is_class, n.path.lower()))
        lines += ["", f"## {title}", "", *(f"::: cvwrapr_py.{name.path}" for name in members)]
    return "\n".join([*lines, ""])


def pages() -> dict[Path, str]:
    """Each page as it should be: its own text down to the mark, and then what the names give."""
    names = public_names()
    generated = {ROOT / "docs/porting.md": porting_table(names), ROOT / "docs/reference.md": reference(names)}
    return {path: path.read_text("utf-8").partition(MARK)[0] + MARK + text for path, text in generated.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
