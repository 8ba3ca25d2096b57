"""Which terms a fit uses, and how often the fits of a bootstrap use each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.engine.fitted import Predictions
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.formula.terms import Terms, parse_terms
from cvwrapr_py.regression.recipe import Recipe
from cvwrapr_py.validation.procedure import Procedure

Uses = dict[str, bool]  # for each term that a fit knows of, whether it uses it


class Selected(NamedTuple):
    terms: tuple[str, ...]
    shares: Floats
    in_model: tuple[bool, ...]


def _labels(terms: Terms) -> dict[frozenset[str], str]:
    """By their variables, since a:b may come back from a search as b:a."""
    pairs = zip(terms.terms, terms.labels, strict=True)
    return {frozenset(terms.names[i] for i in term): label for term, label in pairs if term != (0,)}


def _candidates(recipe: Recipe) -> dict[frozenset[str], str]:
    found, selection = _labels(recipe.terms), recipe.selection
    while selection:
        for text in filter(None, (selection.start, selection.upper)):
            offered = _labels(parse_terms(text))
            found = offered | {key: label for key, label in found.items() if key not in offered}
        selection = selection.earlier
    return found


class Reader:
    """Called with a fit's predictions, on its worker."""

    def __init__(self, procedure: Procedure) -> None:
        recipe: Recipe | None = getattr(procedure.learner, "recipe", None)
        self.candidates = None if recipe is None else _candidates(recipe)
        self.searches = recipe is not None and recipe.selection is not None
        # A plain formula model uses all its terms, and to ask one of a batch would fit it again.
        if recipe is None and hasattr(procedure.learner, "recipe"):
            self.candidates = {frozenset([name]): name for name in procedure.task.features.values}

    def __call__(self, said: Predictions) -> Uses:
        model = said.fitted.model
        if self.candidates is not None:
            chosen = _labels(model.fit.problem.terms) if self.searches else self.candidates
            return {label: key in chosen for key, label in self.candidates.items()}
        try:
            coefficients = model.coef()
        except InputTypeError:  # it has none
            return {}
        table = pd.DataFrame(dict(coefficients) if isinstance(coefficients, Mapping) else coefficients)
        is_used = (np.abs(table.to_numpy(float)) > 0).any(axis=1).tolist()
        return {
            str(name): used for name, used in zip(table.index.tolist(), is_used, strict=True) if name != "(Intercept)"
        }


def tallied(apparent: Uses, samples: Sequence[Uses], features: Sequence[str]) -> Selected:
    """A filter's fit knows only the `features` that it kept, so those that none kept are added."""
    terms = dict.fromkeys(term for uses in (apparent, *samples) for term in uses)
    if terms and set(terms) <= set(features) and any(len(uses) < len(terms) for uses in samples):
        terms = dict.fromkeys(features)
    counts = Counter(term for uses in samples for term, used in uses.items() if used)
    shares = np.array([counts[term] for term in terms]) / len(samples)
    return Selected(tuple(terms), shares, tuple(apparent.get(term, False) for term in terms))
