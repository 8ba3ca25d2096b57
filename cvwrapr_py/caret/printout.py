"""The text of a train result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cvwrapr_py.caret.methods import METHODS
from cvwrapr_py.caret.text import figures, folded, in_words, spaced_table
from cvwrapr_py.data.labels import label_text

if TYPE_CHECKING:
    from cvwrapr_py.caret.fit import Train
    from cvwrapr_py.rds.models.train import RTrain


def _data_lines(fit: Train | RTrain, rows: int, columns: int) -> list[str]:
    levels = fit.levels
    width = max(len(str(count)) for count in (rows, columns, len(levels)))
    final = "" if fit.settings.indexFinal is None else f", {len(fit.settings.indexFinal)} used for final model"
    plural = columns > 1 and len(str(columns)) == width  # caret leaves the s out after a padded number
    lines = [f"{rows:{width}} samples{final}", f"{columns:{width}} predictor{'s' if plural else ''}"]
    if levels:
        lines.append(f"{len(levels):{width}} classes: " + ", ".join(f"'{label_text(level)}'" for level in levels))
    return lines


def _scheme_lines(fit: Train | RTrain, sizes: Sequence[int]) -> list[str]:
    lines = ["No pre-processing" if fit.preProcess is None else fit.preProcess.in_one_line()]
    lines.append(f"Resampling: {fit.settings.describe(len(sizes))}")
    if sizes:
        shown = [*map(str, sizes[:6]), *["..."] * (len(sizes) > 5)]
        lines.append(f"Summary of sample sizes: {', '.join(shown)}")
    if fit.settings.sampling:
        order = "" if fit.preProcess is None else " prior to pre-processing"
        lines += [f"Addtional sampling using {fit.settings.sampling}-sampling{order}", ""]  # caret's spelling
    return lines


def assignments(values: dict[str, object], digits: int = 7) -> list[str]:
    return [f"{name} = {figures([value], digits)[0]}" for name, value in values.items()]


def _choice_lines(fit: Train | RTrain, digits: int) -> list[str]:
    rules = {"best": f"the {'largest' if fit.maximize else 'smallest'} value", "oneSE": " the one SE rule"}
    rules["tolerance"] = " a tolerance rule"
    chosen_by = fit.settings.selectionFunction
    rule = rules[chosen_by] if isinstance(chosen_by, str) else " a custom selection rule"
    values = in_words(assignments(fit.tuned, digits))
    subject = "values used for the model were" if len(fit.tuned) > 1 else "value used for the model was"
    selected = folded(f"{fit.metric} was used to select the optimal model using {rule}.\n").removesuffix("\n")
    return [selected, folded(f"The final {subject} {values}.")]


def _result_lines(fit: Train | RTrain, digits: int) -> list[str]:
    results, tuned = fit.results, len(fit.results) > 1
    parameters = [name for name in fit.tuned if name != "parameter"]
    constant = [name for name in parameters if len(set(figures(results[name], 15))) == 1]
    shown = [name for name in (*parameters, *fit.perfNames) if name not in constant]
    lines = [f"Resampling results{' across tuning parameters' * tuned}:", ""]
    undefined = "NA" if fit.settings.method == "LOOCV" else "NaN"  # R's mean of nothing
    lines += [spaced_table([(name, figures(results[name], digits, undefined)) for name in shown]), ""]
    if constant:
        held = "Tuning parameter '{}' was held constant at a value of {}"
        lines.append(folded("\n".join(held.format(name, *figures(results[name][:1])) for name in constant)))
    return lines + _choice_lines(fit, digits) if tuned else lines


def undefined_note(fit: Train, name: str) -> str | None:
    if fit.settings.method in ("none", "LOOCV") or not (count := fit.undefined[name].iloc[fit.chosen]):
        return None
    return f"{name} is undefined on {count} of the {len(fit.splits)} splits, which it leaves out."


def failure_note(fit: Train) -> str | None:
    if not fit.failures:
        return None
    count = len({candidate for failure in fit.failures for candidate in failure.candidates})
    subject = "The model has" if len(fit.results) == 1 else f"{count} of the {len(fit.results)} candidates have"
    return f"{subject} no score, since {len(fit.failures)} of the fits failed. {fit.failures[0]}"


def _notes(fit: Train) -> list[str]:
    """What caret's printout does not say."""
    notes = [*(undefined_note(fit, name) for name in fit.perfNames), failure_note(fit)]
    if fit.method in METHODS and METHODS[fit.method].stand_in:
        model = type(fit.finalModel).__name__
        notes.append(f"scikit-learn's {model} stands in for R's model, so the digits are not R's.")
    return [note for note in notes if note]


def caret_lines(fit: Train | RTrain, shape: tuple[int, int] | None, sizes: Sequence[int], digits: int) -> list[str]:
    """`shape` is that of the predictors, if they were kept, and `sizes` are those of the training sets."""
    data = [] if shape is None else [*_data_lines(fit, *shape), ""]
    lines = [fit.label, "", *data, *_scheme_lines(fit, sizes)]
    return lines + _result_lines(fit, digits) if sizes else lines


def train_lines(fit: Train, digits: int) -> list[str]:
    shape = len(fit.study.y), len(fit.study.mentioned)
    return caret_lines(fit, shape, [len(split.train) for split in fit.splits], digits) + _notes(fit)
