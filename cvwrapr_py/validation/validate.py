"""`validate`: a model's indexes of performance, corrected for optimism."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.printing import Printout, format_numbers, paragraph
from cvwrapr_py.base.result import Result
from cvwrapr_py.base.threads import single_threaded_blas
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import CVWarning, InputError, warn
from cvwrapr_py.measures.choice import as_measures
from cvwrapr_py.plotting.axes import set_titles
from cvwrapr_py.plotting.validation import plot_selection
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.validation.indexes import Indexes
from cvwrapr_py.validation.optimism import Bootstrap, Optimism, Sample, failure_lines
from cvwrapr_py.validation.procedure import as_procedure
from cvwrapr_py.validation.scoring import IndexScorer
from cvwrapr_py.validation.selection import Reader, Selected, Uses, tallied

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from cvwrapr_py.engine.runner import Folder, Parallel
    from cvwrapr_py.rng.stream import RNG
    from cvwrapr_py.tasks.task import Task

_NEARLY_PERFECT = 0.9
_TOO_GOOD = 0.05  # by how much a corrected index may beat that of the rows which a sample lacks
_MEMORISES = (
    "{name} fits its own rows almost perfectly, but scores {index} = {value:.3f} on the rows that a sample lacks. The "
    "optimism bootstrap corrects too little for a learner that memorises its rows, so use cv_interval instead."
)
_R_NAMES = ("index.orig", "training", "test", "optimism", "index.corrected", "Lower", "Upper", "n")


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Result):
    """What `validate` returns. `failures` counts the samples whose fit failed, by their messages."""

    indexes: tuple[str, ...]
    figures: Optimism
    selection: Selected
    learner: str
    n: int
    B: int
    failures: dict[str, int]
    caution: str | None = None

    @property
    def failed(self) -> int:
        """The number of samples that were left out."""
        return sum(self.failures.values())

    @property
    def selected(self) -> pd.Series:
        """The share of samples in which each candidate term was chosen. It is empty for a model with no terms."""
        return pd.Series(self.selection.shares, list(self.selection.terms), float, "selected", copy=True)

    def to_frame(self) -> pd.DataFrame:
        """rms's table: a row for each index. `n` counts the samples in which that index is defined."""
        f = self.figures
        columns = f.apparent, f.training, f.test, f.optimism, f.corrected, f.lower, f.upper, f.n
        names = [name.lower().replace(".", "_") for name in _R_NAMES]
        return pd.DataFrame(dict(zip(names, columns, strict=True)), list(self.indexes))

    def _printout(self, digits: int) -> list[str | Printout]:
        frame = self.to_frame()
        cells = [format_numbers(c.round(digits), missing="NA") for _, c in frame.items()]
        sentences = [
            f"index.orig is how {self.learner} scores on the {self.n:,} rows that it was fitted to, which flatters it.",
            "index.corrected estimates how it will score on new rows from the same source, with rough 95% limits.",
            f"The whole procedure was repeated on {self.B:,} bootstrap samples.",
        ]
        if "Dxy" in self.indexes:
            dxy = frame.loc["Dxy", "index_corrected"]
            sentences.append(f"The corrected {'AUC' if 'gp' in self.indexes else 'C-index'} is {(dxy + 1) / 2:.3f}.")
        return [
            Printout([], self.indexes, list(zip(_R_NAMES, cells, strict=True))),
            "\n" + paragraph(*sentences),
            *failure_lines(self.failures, self.B),
            *(["\n" + paragraph(self.caution)] if self.caution else []),
        ]

    def plot(self, ax: Axes | None = None, top: int = 40, **titles: str) -> Axes:
        """How often each term was chosen. The terms of the model itself are in colour.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw.
        top : int
            The most terms to show.
        **titles : str
            `main`, `xlab` and `ylab`.

        Returns
        -------
        Axes
        """
        terms, shares, in_model = self.selection
        if not terms:
            raise InputError(f"{self.learner} has no terms or coefficients, so there is no selection to plot.")
        order = np.argsort(-shares, kind="stable")[: whole_number(top, "top", 1)]
        ax = plot_selection([terms[k] for k in order], shares[order], [in_model[k] for k in order], ax)
        set_titles(ax, "Share of samples that chose the term", "", titles)
        return ax


def _side_by_side(indexes: Indexes, samples: Sequence[Sample], side: int) -> Floats:
    return np.column_stack([*indexes.values(), np.array([sample.scores[side] for sample in samples])])


@checks_names
def validate(
    model: Any,
    task: Task | None = None,
    B: int = 200,
    *,
    method: Literal["boot"] = "boot",
    measures: Any = None,
    group: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> Validation:
    """Correct a model's apparent performance by Harrell's optimism bootstrap, as rms's `validate` does.

    The whole procedure, with any selection, tuning and preprocessing, is repeated in each sample.

    Parameters
    ----------
    model : formula model or learner
        A model from `lm`, `glm`, `coxph` or `stepAIC`, any learner that `resample` takes, or a model from `train`.
    task : Task, optional
        The data. A formula model needs none, since it holds its own.
    B : int
        The number of bootstrap samples.
    method : {"boot"}
        Of rms's methods, only the optimism bootstrap is available.
    measures : list, optional
        Further measures to correct, such as "auc" or "mae". Several classes have only these, by default "mmce" and
        "logloss".
    group : array-like, optional
        A label for each row. Every sample then has as many rows of each label as the data have.
    cluster : array-like, optional
        A label for each row. Rows with one label are drawn together, as a task's blocks are.
    rng : RNG, optional
        The stream to draw the samples from. By default it is the global one.
    parallel : bool or int, optional
        The number of workers. The numbers are the same for any.
    progress : bool, optional
        Whether to show a progress bar. By default one appears in a slow, interactive run.
    checkpoint : path, optional
        A folder in which finished fits are kept, so that an interrupted run can go on.

    Returns
    -------
    Validation
        `to_frame()` has rms's table, and `selected` the share of samples that chose each term.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> noise = {name: cw.rnorm(30) for name in "yabcdefghijkl"}
    >>> row = cw.validate(cw.lm("y ~ .", noise)).to_frame().loc["R-square"]
    >>> bool(row["index_corrected"] < 0 < row["index_orig"])
    True
    """
    choice(method, "method", ("boot",))
    run, source = Run(parallel, progress, checkpoint), stream(rng)
    bootstrap = Bootstrap.of(as_procedure(model, task), "validate", B, group, cluster, run)
    procedure = bootstrap.procedure
    learner, task = procedure.learner, procedure.task
    if measures is None and len(task.class_levels) > 2:
        measures = ["mmce", "logloss"] if "prob" in learner.properties else ["mmce"]
    if measures is not None:
        bootstrap.measures = as_measures(measures, task.target, learner.scored_family(task))
    procedure.check(bootstrap.measures)
    bootstrap.extra = Reader(procedure)
    return _validated(bootstrap, IndexScorer.of(procedure, bool(bootstrap.measures)), source)


def _validated(bootstrap: Bootstrap, scorer: IndexScorer, rng: RNG) -> Validation:
    procedure, whole = bootstrap.procedure, bootstrap.apparent()
    task, indexes = procedure.task, scorer([whole]).training
    # The first index is Dxy or R-square, which is 1 for a perfect fit.
    first = next(iter(indexes), None)
    may_memorise = first is not None and indexes[first][0] > _NEARLY_PERFECT
    training, test = [], []
    uses: list[Uses] = []
    out_of_sample: list[float] = []
    for samples in bootstrap.samples(rng):
        with single_threaded_blas():
            scored = scorer(samples)
            if may_memorise:
                out_of_sample.extend(filter(np.isfinite, scorer.out_of_sample(samples)))
        training.append(_side_by_side(scored.training, samples, 0))
        test.append(_side_by_side(scored.test, samples, 1))
        uses.extend(sample.extra for sample in samples)
    figures = Optimism.of(_side_by_side(indexes, [whole], 0)[0], np.vstack(training), np.vstack(test))
    caution = None
    if out_of_sample and figures.corrected[0] - np.median(out_of_sample) > _TOO_GOOD:
        caution = _MEMORISES.format(name=procedure.name, index=first, value=np.median(out_of_sample))
        warn(CVWarning(caution))
    return Validation(
        indexes=(*indexes, *(measure.id for measure in bootstrap.measures)),
        figures=figures,
        selection=tallied(whole.extra, uses, [] if task.predictors is None else list(task.features.values)),
        learner=procedure.name,
        n=task.size,
        B=bootstrap.count,
        failures=dict(bootstrap.failures),
        caution=caution,
    )
