"""`cv_glmnet` as a learner, which chooses its lambda inside each training set."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.engine.protocol import Model, Trainer
from cvwrapr_py.engine.training import Training
from cvwrapr_py.learners.glmnet import GlmnetLearner
from cvwrapr_py.learners.named import register_learner
from cvwrapr_py.learners.paths import PathModel
from cvwrapr_py.splits.split import Split
from cvwrapr_py.tasks.task import Task


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CVGlmnetLearner(GlmnetLearner):
    @property
    def _parameters(self) -> list[str]:
        return [*super()._parameters, "nfolds", "repeats", "type_measure", "grouped", "alignment"]

    def _checked(self, values: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(rule := values.get("s"), str):
            return super()._checked(values)
        others = {name: value for name, value in values.items() if name != "s"}
        return super()._checked(others) | {"s": choice(rule.replace("_", "."), "s", ("lambda.1se", "lambda.min"))}

    @property
    def path_parameters(self) -> tuple[str, ...]:
        return ("s",)

    def threads(self, task: Task) -> int | None:
        return super().threads(task) if isinstance(self.par_vals.get("type_measure", ""), str) else None

    def bind(self, task: Task, splits: Sequence[Split], threads: int) -> Trainer:
        return self

    def fit(self, training: Training) -> Model:
        encoder, arguments = self.arguments(training)
        settings = {name: value for name, value in self.par_vals.items() if name != "s"}
        if "gamma" in settings:
            arguments["gamma"] = settings["gamma"]

        def fit() -> Any:
            return cv_glmnet(**arguments, groups=training.groups, rng=training.stream(), progress=False)

        # Candidates that differ only in `s` share one fit.
        shared = not any(map(callable, settings.values()))
        path = training.once(("cvglmnet", pickle.dumps(settings)), fit) if shared else fit()
        return PathModel(path, encoder, {"s": self.par_vals.get("s", "lambda.1se")})


for _type in ("classif", "regr", "surv"):
    register_learner(CVGlmnetLearner(id=f"{_type}.cvglmnet", type=_type))
register_learner(CVGlmnetLearner(id="cv_glmnet", style="contrasts"))
