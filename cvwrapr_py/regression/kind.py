"""What sets one kind of formula model apart from the others."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.formula.design import Design
from cvwrapr_py.formula.frame import ModelFrame
from cvwrapr_py.formula.survival import refuse_groupings
from cvwrapr_py.formula.terms import Terms

if TYPE_CHECKING:
    from cvwrapr_py.base.result import Result
    from cvwrapr_py.regression.fitted_model import FittedModel
    from cvwrapr_py.regression.fitting import Fit
    from cvwrapr_py.regression.layout import AnovaTable
    from cvwrapr_py.regression.likelihood import Response
    from cvwrapr_py.regression.pool import Pool
    from cvwrapr_py.regression.problem import Problem
    from cvwrapr_py.regression.recipe import Control, Recipe
    from cvwrapr_py.regression.search import Judge


@dataclass(frozen=True)
class Kind(ABC):
    """`lm`, `glm` or `coxph`. Code that serves several of them asks `recipe.kind`."""

    name: ClassVar[str]  # of the function, here and in R
    model_class: ClassVar[type[FittedModel]]
    settings: ClassVar[tuple[str, ...]] = ()  # its arguments beside the formula, the data and those given by row
    start_name: ClassVar[str] = "start"  # its argument for the first coefficients
    least_squares: ClassVar[bool] = False  # whether it reports sums of squares where the others report deviances
    has_deviance: ClassVar[bool] = True  # whether R's tables of moves show one

    def configured(self, recipe: Recipe, settings: Mapping[str, Any]) -> Recipe:
        """The recipe under the user's values of `settings`. Those that are None stay as they are."""
        return recipe

    def terms(self, terms: Terms) -> Terms:
        """The formula's terms, as this kind reads them."""
        refuse_groupings(terms, self.name)
        return terms

    def design(self, recipe: Recipe, terms: Terms, coded: list[tuple[int, ...]], frame: ModelFrame) -> Design:
        """The columns of the coded terms."""
        return Design.of(terms, coded, frame, recipe.contrasts)

    @abstractmethod
    def response(
        self,
        recipe: Recipe,
        terms: Terms,
        frame: ModelFrame,
        weights: Floats | None,
        offset: Floats | None,
        classes: tuple[str, ...] | None,
    ) -> Response:
        """The response of the frame's rows, with their checked weights and offset."""

    @abstractmethod
    def tolerance(self, control: Control) -> float:
        """A column is aliased if its residual is below this share of its norm."""

    @abstractmethod
    def fit(self, xt: Floats, response: Response, recipe: Recipe, start: Floats | None = None) -> Fit:
        """The fit of some columns, which are the rows of `xt`."""

    @abstractmethod
    def linear_predictor(self, model: Any, xt: Floats, offset: Floats | None) -> Floats:
        """For the columns of other rows. It warns if an aliased column would matter for them."""

    @abstractmethod
    def criterion(
        self, response: Response, rank: int, deviance: float, k: float, mu: Floats | None = None
    ) -> tuple[int, float]:
        """R's `extractAIC`: the degrees of freedom and the criterion. A gaussian likelihood needs no `mu`."""

    @abstractmethod
    def judge(self, pool: Pool, k: float) -> Judge:
        """What scores the moves of a stepwise search."""

    def call_arguments(self, recipe: Recipe) -> list[str]:
        """Those that R's printout shows between the formula and the data."""
        return []

    def last_arguments(self) -> list[str]:
        """Those that it shows at the end of the call."""
        return []

    @abstractmethod
    def text(self, model: Any, digits: int) -> str:
        """R's printout of a model of `model_class`."""

    @abstractmethod
    def summary(self, model: Any) -> Result:
        """R's `summary`."""

    @abstractmethod
    def anova(self, models: Sequence[Any], test: str | bool | None) -> AnovaTable:
        """R's `anova` of one model's terms, or of several models."""

    def model(self, recipe: Recipe, problem: Problem) -> FittedModel:
        return self.model_class(recipe, problem, self.fit(problem.xt, problem.response, recipe, recipe.start))
