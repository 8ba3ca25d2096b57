"""The bootstrap of any statistic, as in R's boot package."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cvwrapr_py.base.arguments import checks_names, choice, flag, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.printing import Printout, format_numbers
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.diagnosis import listed
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.numeric import as_floats
from cvwrapr_py.data.tables import as_table, check_rows, check_same_order, is_pandas, list_as_array, row_count
from cvwrapr_py.engine.runner import Folder, Parallel, Runner
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.plotting.replicates import plot_replicates
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.bootstrap import Scheme, boot_resamples

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

Sim = Literal["ordinary", "balanced", "permutation", "parametric"]
Stype = Literal["i", "f", "w"]
# The heading without strata, and with them.
_HEADINGS = {
    "ordinary": ("ORDINARY NONPARAMETRIC BOOTSTRAP", "STRATIFIED BOOTSTRAP"),
    "balanced": ("BALANCED BOOTSTRAP", "STRATIFIED BALANCED BOOTSTRAP"),
    "permutation": ("DATA PERMUTATION", "STRATIFIED DATA PERMUTATION"),
    "parametric": ("PARAMETRIC BOOTSTRAP", "PARAMETRIC BOOTSTRAP"),
}


class Resample(NamedTuple):
    """`rows` is None where the statistic takes none."""

    rows: NDArray[np.integer] | None
    label: int


class Values(NamedTuple):
    numbers: Floats
    names: tuple[str, ...] | None


def _as_values(value: Any) -> Values:
    names = None
    if isinstance(value, Mapping):
        value = pd.Series(value)
    if isinstance(value, pd.Series):
        labels = tuple(value.index.tolist())
        names = labels if all(isinstance(label, str) for label in labels) else None
    elif isinstance(value, tuple | list) and value:
        value = np.concatenate([_as_values(part).numbers for part in value])  # as R's `c` joins them
    elif value is None:
        raise InputTypeError("statistic returned None, but it must return numbers.")
    return Values(as_floats(value, "What statistic returns").flatten("F"), names)


@dataclass(frozen=True)
class Statistic:
    """The user's function with its data. Each call gets a copy, since in R a function cannot change its caller's."""

    function: Callable[..., Any]
    data: Any
    arguments: dict[str, Any]
    stype: Stype
    strata: Ints
    ran_gen: Callable[[Any, Any], Any] | None = None
    mle: Any = None
    leading: tuple[str, ...] = ()

    def _values(self, *given: Any) -> Values:
        """`leading` names the function's first parameters, of which `given` fill those that `arguments` leave."""
        named, unnamed = dict(self.arguments), list(given)
        first = [named.pop(name) if name in named else unnamed.pop(0) for name in self.leading]
        return _as_values(self.function(*first, *unnamed, **named))

    def on_data(self) -> Values:
        if self.ran_gen is None:
            return self(Resample(np.arange(len(self.strata)), 0))
        return self._values(copy.copy(self.data))

    def __call__(self, resample: Resample) -> Values:
        if self.ran_gen is not None:
            return self._values(self.ran_gen(copy.copy(self.data), self.mle))
        rows = np.array(resample.rows, np.int64)
        if self.stype == "i":
            return self.at(rows)
        counts = np.bincount(rows, minlength=len(self.strata))
        return self.at(counts if self.stype == "f" else counts / np.bincount(self.strata)[self.strata])

    def at(self, rows_or_weights: Ints | Floats) -> Values:
        return self._values(copy.copy(self.data), rows_or_weights)


def _leading(function: Callable[..., Any], arguments: Mapping[str, Any], unnamed: int) -> tuple[str, ...]:
    """The parameters up to the last that gets an unnamed value. As in R, named values take their places first."""
    if not arguments:
        return ()
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]
    free = [position for position, name in enumerate(names) if name not in arguments][:unnamed]
    return tuple(names[: free[-1] + 1]) if free else ()


def as_matrix_like(first: Values, replicates: list[Values]) -> Floats:
    """A row for each replicate. Named values that come in another order are put in the order of the first."""
    out = np.empty((len(replicates), len(first.numbers)))
    for k, (numbers, names) in enumerate(replicates):
        if len(numbers) != len(first.numbers):
            lacking = [name for name in first.names or () if names is not None and name not in names]
            advice = f" It lacks {listed(lacking)}. If that is a rare level, merge it or pass it as strata."
            raise InputError(
                f"statistic returned {len(first.numbers)} values for the data, but {len(numbers)} for resample "
                f"{k + 1}.{advice if lacking else ''}"
            )
        if names and first.names and names != first.names and sorted(names) == sorted(set(first.names)):
            numbers = numbers[[names.index(name) for name in first.names]]
        out[k] = numbers
    return out


@dataclass(frozen=True, eq=False, repr=False)
class Boot(Result):
    """What `boot` returns.

    `t0` holds the statistic's values on the data, and `t` a row of them for each resample. `names` are their labels,
    if the statistic gave any, and `seed` is the state of the random stream before the draws.
    """

    t0: Floats
    t: Floats
    names: tuple[str, ...] | None
    sim: Sim
    simple: bool
    strata: Ints
    seed: NDArray[np.int32]
    call: str
    statistic: Statistic | None

    digits = 7

    def _stored(self) -> dict[str, Any]:
        """A file holds no code, and without the function the data are of no use."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {"statistic": None}

    @property
    def R(self) -> int:
        return len(self.t)

    def position(self, index: int | str) -> int:
        """The column of `t` that a user's index or name means."""
        if isinstance(index, str) and self.names:
            return self.names.index(choice(index, "index", self.names))
        return whole_number(index, "index, which counts from 0,", 0, len(self.t0) - 1)

    def resamples(self) -> NDArray[np.unsignedinteger]:
        if self.sim == "parametric":
            raise InputError("A parametric bootstrap draws no rows.")
        rng = RNG(0)
        rng.state = self.seed
        return boot_resamples(self.strata, self.R, "simple" if self.simple else self.sim, rng)

    def to_frame(self) -> pd.DataFrame:
        """A row for each value of the statistic: `original`, `bias` and `std. error`. NaN replicates are left out."""
        replicates = pd.DataFrame(self.t)
        with np.errstate(invalid="ignore"):
            bias, error = replicates.mean().to_numpy() - self.t0, replicates.std().to_numpy()
        labels = self.names or [f"t{j + 1}*" for j in range(len(self.t0))]
        return pd.DataFrame({"original": self.t0, "bias": bias, "std. error": error}, index=list(labels))

    def _printout(self, digits: int) -> list[str | Printout]:
        heading = _HEADINGS[self.sim][bool(self.strata.any())]
        table, missing = self.to_frame().to_numpy(), np.isnan(self.t).sum(axis=0)
        titles = "original", " bias  ", " std. error"
        columns = [(title, format_numbers(values, digits)) for title, values in zip(titles, table.T, strict=True)]
        return [
            f"\n{heading}\n\n\nCall:\n{self.call}\n\n\nBootstrap Statistics :",
            Printout([], [f"t{j + 1}*" for j in range(len(table))], columns),
            *(f"WARNING: {count} of {self.R} values of t{j + 1}* are NA" for j, count in enumerate(missing) if count),
        ]

    def plot(self, index: int | str = 0, ax: tuple[Axes, Axes] | None = None) -> tuple[Axes, Axes]:
        """A histogram of the replicates, with the original value dashed, and their normal quantile plot.

        Parameters
        ----------
        index : int or str
            Which value of the statistic, counted from 0 or by its name.
        ax : pair of Axes, optional
            Where to draw.

        Returns
        -------
        pair of Axes
        """
        column = self.position(index)
        replicates = self.t[np.isfinite(self.t[:, column]), column]
        if len(replicates) < 2 or np.ptp(replicates) == 0:
            raise InputError(f"The replicates at index {index!r} do not vary, so there is nothing to plot.")
        return plot_replicates(replicates, self.t0[column], ax)


def boot(
    data: Any,
    statistic: Callable[..., Any],
    R: int,
    strata: ArrayLike | None = None,
    *,
    sim: Sim = "ordinary",
    stype: Stype = "i",
    ran_gen: Callable[[Any, Any], Any] | None = None,
    mle: Any = None,
    simple: bool = False,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
    **arguments: Any,
) -> Boot:
    """Compute a statistic on resamples of the rows. The same seed gives the resamples of R's `boot`.

    Parameters
    ----------
    data : table, matrix or vector
        The rows to resample. A list reaches `statistic` as an array, and a dict of columns as a DataFrame.
    statistic : callable
        `statistic(data, rows)` returns one or more numbers. `rows` are 0-based positions, so use `data.iloc[rows]`.
    R : int
        The number of resamples.
    strata : array-like, optional
        A label for each row. Rows are drawn within each stratum, which keeps its size.
    sim : {"ordinary", "balanced", "permutation", "parametric"}
        Rows are drawn with replacement, or so that each is drawn `R` times in all, or without replacement. A
        parametric bootstrap computes `statistic(ran_gen(data, mle))`.
    stype : {"i", "f", "w"}
        Whether `statistic` gets positions, each row's count, or weights that sum to 1 in each stratum.
    ran_gen : callable, optional
        For a parametric bootstrap, `ran_gen(data, mle)` simulates new data.
    mle : object, optional
        The second argument of `ran_gen`.
    simple : bool
        Whether to draw one resample after another, as R's `simple = TRUE` does.
    rng : RNG, optional
        The stream to draw the rows from. By default it is the global one.
    parallel : bool or int, optional
        The number of workers, or True for one on each core. The numbers are the same for any.
    progress : bool, optional
        Whether to show a progress bar. By default one appears in a slow, interactive run.
    checkpoint : path, optional
        A folder in which finished resamples are kept, so that an interrupted run can go on.
    **arguments
        Further arguments for `statistic`. As in R they may come first in it, as in `statistic(formula, data, rows)`.

    Returns
    -------
    Boot
        `t0` is the statistic on the data, and `t` has a row for each resample.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> result = cw.boot([3, 5, 7, 18, 43], lambda x, rows: x[rows].mean(), 200, rng=cw.RNG(1))
    >>> result.t0, result.t.shape
    (array([15.2]), (200, 1))
    """
    if not callable(statistic):
        raise InputTypeError(f"statistic must be a function of (data, rows), not a {type(statistic).__name__}.")
    count = whole_number(R, "R", 1, 10**8)
    choice(sim, "sim", _HEADINGS)
    choice(stype, "stype", ("i", "f", "w"))
    _check_scheme(sim, ran_gen, flag(simple, "simple"), strata, rng)
    for name in {"weights", "L", "m", "ncpus", "cl"} & set(arguments):
        advice = "Pass parallel=, the number of workers." if name in ("ncpus", "cl") else "Bind it with a lambda."
        raise InputTypeError(f"{name} is an option of R's boot that is not available, so it is not passed on. {advice}")
    data = as_table(data, "data")
    codes = _strata_codes(strata, data)
    source = stream(rng)
    seed = source.state
    leading = _leading(statistic, arguments, 1 if sim == "parametric" else 2)
    job = Statistic(statistic, _own_copy(data), arguments, stype, codes, ran_gen, mle, leading)
    if sim == "parametric":
        resamples = [Resample(None, k + 1) for k in range(count)]
    else:
        scheme: Scheme = "simple" if simple else sim
        resamples = [Resample(rows, k + 1) for k, rows in enumerate(boot_resamples(codes, count, scheme, source))]
    runner = Runner(parallel, None, checkpoint)
    with runner.running(count, progress):
        first = job.on_data()
        if not len(first.numbers):
            raise InputError("statistic returned no values.")
        replicates = as_matrix_like(first, runner.map(job, resamples))
    call = _call(statistic, count, sim, stype, strata is not None)
    return Boot(first.numbers, replicates, first.names, sim, bool(simple), codes, seed, call, job)


def _own_copy(data: Any) -> Any:
    if is_pandas(data):
        return data.copy()  # which also joins its columns into blocks, whose rows are several times faster to take
    return list_as_array(data) if isinstance(data, list | tuple | range) else copy.copy(data)


def _check_scheme(sim: str, ran_gen: Any, simple: bool, strata: Any, rng: RNG | None) -> None:
    if simple and sim != "ordinary":
        raise InputError(f"simple=True goes with sim='ordinary', not {sim!r}.")
    if sim != "parametric":
        if ran_gen is not None:
            raise InputError("ran_gen is used only with sim='parametric'.")
    elif not callable(ran_gen):
        raise InputTypeError("sim='parametric' needs ran_gen, a function of (data, mle) that simulates new data.")
    elif strata is not None or rng is not None:
        raise InputError("With sim='parametric', ran_gen makes every draw, so strata and rng cannot be used.")


def _strata_codes(strata: Any, data: Any) -> Ints:
    n = row_count(data, "data")
    if not n:
        raise InputError("data has no rows.")
    if strata is None:
        return np.zeros(n, np.int64)
    check_rows(strata, "strata", n, "data")
    check_same_order(data=data, strata=strata)
    return as_factor(strata, "strata").drop_unused().codes


def _call(statistic: Callable[..., Any], count: int, sim: str, stype: str, is_stratified: bool) -> str:
    name = getattr(statistic, "__name__", "")
    parts = ["data = data", f"statistic = {name if name.isidentifier() else 'statistic'}", f"R = {count}"]
    if sim != "ordinary":
        parts.append(f'sim = "{sim}"')
    if stype != "i":
        parts.append(f'stype = "{stype}"')
    if is_stratified:
        parts.append("strata = strata")
    return f"boot({', '.join(parts)})"


def as_boot(result: Any) -> Boot:
    if not isinstance(result, Boot):
        raise InputTypeError(f"result must come from boot, but it is a {type(result).__name__}.")
    return result


@checks_names
def boot_array(result: Boot, indices: bool = False) -> Ints:
    """The resamples of a bootstrap, as R's `boot.array` gives them.

    Parameters
    ----------
    result : Boot
        What `boot` returned.
    indices : bool
        Whether to give the 0-based rows that were drawn, and not how often each row was drawn.

    Returns
    -------
    ndarray
        (resamples, rows).

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.boot_array(cw.boot([3, 5, 7], lambda x, rows: x[rows].mean(), 2, rng=cw.RNG(1)))
    array([[3, 0, 0],
           [0, 1, 2]])
    """
    resamples = as_boot(result).resamples()
    if flag(indices, "indices"):
        return resamples.astype(np.int64)
    return np.array([np.bincount(rows, minlength=len(rows)) for rows in resamples])
