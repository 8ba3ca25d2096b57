"""Single figures of a confusion matrix."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.caret.pairs import class_pairs
from cvwrapr_py.data.labels import match_labels
from cvwrapr_py.errors import InputError

Classes = Hashable | Sequence[Hashable] | None


def _share_found(data: ArrayLike, reference: ArrayLike, classes: Classes, name: str, default: slice) -> float:
    """Of the rows that are in one of these classes, the share that are predicted to be."""
    pred, obs, levels = class_pairs(data, reference, "data", "reference")
    wanted = levels[default] if classes is None else classes if isinstance(classes, list | tuple) else [classes]
    if None in (places := match_labels(wanted, levels)):
        raise InputError(f"{name} must be among the classes {list(levels[:10])}, not {classes!r}.")
    inside = np.isin(np.arange(len(levels)), np.array(places))
    return float(inside[pred[inside[obs]]].mean()) if inside[obs].any() else np.nan


@checks_names
def sensitivity(data: ArrayLike, reference: ArrayLike, positive: Classes = None) -> float:
    """The share of the positive rows that are predicted to be positive.

    Parameters
    ----------
    data, reference : vector
        The predicted classes and the true ones.
    positive : label or list of labels, optional
        The positive classes. The default is the first.

    Returns
    -------
    float
        NaN if no row is positive.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.sensitivity(["ill", "ill", "ill", "well"], ["ill", "ill", "well", "well"])
    1.0
    """
    return _share_found(data, reference, positive, "positive", slice(1))


@checks_names
def specificity(data: ArrayLike, reference: ArrayLike, negative: Classes = None) -> float:
    """The share of the negative rows that are predicted to be negative.

    Parameters
    ----------
    data, reference : vector
        The predicted classes and the true ones.
    negative : label or list of labels, optional
        The negative classes. The default is all but the first.

    Returns
    -------
    float
        NaN if no row is negative.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.specificity(["ill", "ill", "ill", "well"], ["ill", "ill", "well", "well"])
    0.5
    """
    return _share_found(data, reference, negative, "negative", slice(1, None))
