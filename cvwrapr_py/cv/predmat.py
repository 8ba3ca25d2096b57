"""Out-of-fold predictions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from cvwrapr_py.base.arrays import Floats, Frozen, Ints
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.errors import InputError
from cvwrapr_py.splits.folds import Folds
from cvwrapr_py.survival.surv import Surv
from cvwrapr_py.tasks.dataset import Dataset


class GroupedDeviances(NamedTuple):
    """Each fold's deviance of all rows and of its training rows, with what they were made from."""

    values: Floats
    y: Surv
    weights: Floats
    codes: Ints

    def for_folds(self, data: Dataset, folds: Folds) -> Floats:
        """The values in the order of `folds`, if they hold for this y and these weights and folds."""
        ours = self.codes[[split.test[0] for split in folds.splits]]
        ratio = data.weights.sum() / self.weights.sum()
        same = {
            "y": self.y == data.y,
            "weights": np.allclose(data.weights, ratio * self.weights, rtol=1e-12, atol=0),
            "foldid": len(ours) == len(self.values) and np.array_equal(ours[folds.codes], self.codes),
        }
        for name in (name for name, ok in same.items() if not ok):
            raise InputError(
                f"predmat's cvraw was made with other values of {name}, and cannot be recomputed from "
                f"out-of-fold predictions. Pass the same {name}, run kfoldcv again, or use grouped=False."
            )
        return ratio * self.values[ours]


@dataclass(frozen=True, eq=False, repr=False)
class PredMat(Frozen, NDArrayOperatorsMixin):
    """Predictions by (row, lambda) or (row, class or response, lambda). `np.asarray` gives the values.

    `classes` labels the classes, so that they are matched to y by label. For the Cox deviance, `cvraw` has
    each fold's deviance at each lambda. Indexing and arithmetic give plain arrays.

    >>> import cvwrapr_py as cw
    >>> cw.PredMat([[0.2, 0.1], [0.7, 0.9]], classes=["no", "yes"])[:, 1]
    array([0.1, 0.9])
    """

    values: Floats
    classes: tuple[Any, ...] | None = None
    scale: str = field(default="response", kw_only=True)
    cvraw: Floats | None = field(default=None, kw_only=True)
    grouped_deviances: GroupedDeviances | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        classes = None if self.classes is None else tuple(self.classes)
        values = as_floats(self.values, "values")
        self.__setstate__(
            vars(self) | {"values": values.copy() if values.flags.writeable else values, "classes": classes}
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(isinstance(out, PredMat) for out in kwargs.get("out", ())):
            return NotImplemented
        return getattr(ufunc, method)(*(v.values if isinstance(v, PredMat) else v for v in inputs), **kwargs)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def ndim(self) -> int:
        return self.values.ndim

    def to_frame(self) -> Any:
        """A column for each lambda, in a group for each class or response."""
        import pandas as pd

        columns = [f"s{m}" for m in range(self.shape[-1])]
        if self.ndim == 3:
            columns = pd.MultiIndex.from_product([self.classes or range(self.shape[1]), columns])
        return pd.DataFrame(self.values.reshape(len(self), -1), columns=columns, copy=True)

    def __repr__(self) -> str:
        classes = f", classes {list(self.classes)}" if self.classes else ""
        cvraw = "" if self.cvraw is None else ", with cvraw"
        return f"PredMat of shape {self.shape} on the {self.scale} scale{classes}{cvraw}\n{self.values}"
