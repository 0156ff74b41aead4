"""The single models, fitted side by side."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from lapilli.core.grid import Floats
from lapilli.core.thickness import empirical
from lapilli.core.thickness.blocks import Mask
from lapilli.core.thickness.censoring import Completed, Scale, complete
from lapilli.core.thickness.covariance import Covariance
from lapilli.core.thickness.forest import Forest, QuantileForest
from lapilli.core.thickness.growing import Growth, Matrix
from lapilli.core.thickness.kriging import Kriging
from lapilli.core.thickness.sites import Recipe, Sites, Survey
from lapilli.core.thickness.stepwise import Stepwise
from lapilli.core.thickness.trend import Standard
from lapilli.core.thickness.units import conversion

PAPER = ("sapt", "gpt", "sept", "stepwise", "forest")
SINGLE = ("median", *PAPER, "quantile_forest", "kriging")
SPREAD = "spread"
"""Beside the models' predictions: the quantile forest's 10 to 90 % range, on the transformed scale."""

_TURNS = np.radians(np.arange(0, 180, 11.25))


def left_out(sites: Sites, recipe: Recipe) -> dict[str, str]:
    """The models that cannot be fitted, each with the reason."""
    reasons = {
        name: "needs " + ", ".join(missing).replace("_", " ")
        for name, needs in empirical.NEEDS.items()
        if (missing := [need for need in needs if need not in sites.columns])
    }
    if not recipe.predictors:
        reasons |= dict.fromkeys(("stepwise", "forest"), "needs predictors")
    if sites.position is None:
        reasons["kriging"] = "needs coordinates"
    return reasons


def with_coordinates(sites: Sites, predictors: tuple[str, ...], origin: Floats) -> Matrix:
    """The predictors, and position along 16 directions, so that splits need not follow the map's axes."""
    if sites.position is None:
        return sites.matrix(predictors)
    x, y = (sites.position - origin).T
    along = [x * np.cos(turn) + y * np.sin(turn) for turn in _TURNS]
    return np.array([*(sites.columns[name] for name in predictors), *along], np.float32)


@dataclass(frozen=True)
class Prepared:
    """What is estimated once from a training set, and kept for the folds within it."""

    survey: Survey
    recipe: Recipe
    origin: Floats
    completed: Completed
    standard: Standard
    covariance: Covariance | None

    @classmethod
    def of(cls, survey: Survey, recipe: Recipe) -> "Prepared":
        position, predictors = survey.sites.position, survey.sites.matrix(recipe.predictors)
        origin = np.zeros(2) if position is None else position.mean(axis=0)
        completed = complete(survey, with_coordinates(survey.sites, recipe.predictors, origin), recipe.seed)
        values = completed.scale.forward(completed.expected)
        standard, covariance = Standard.fit(predictors, values), None
        if position is not None:
            covariance = Covariance.fit(
                position, standard.terms(predictors), standard.values(values), recipe.seed
            )
        return cls(survey, recipe, origin, completed, standard, covariance)


@dataclass(frozen=True)
class Members:
    recipe: Recipe
    names: tuple[str, ...]
    origin: Floats
    scale: Scale
    median: float
    ceiling: float
    """Twice the greatest thickness, which stops a trend or an interval from running away."""
    curvature_range: Floats
    stepwise: Stepwise | None
    forest: Forest | None
    quantile_forest: QuantileForest
    kriging: Kriging | None

    @classmethod
    def fit(cls, prepared: Prepared, rows: slice | Mask = slice(None), most_trees: int = 10**6) -> "Members":
        recipe, scale, sites = prepared.recipe, prepared.completed.scale, prepared.survey.sites[rows]
        thickness, predictors = prepared.completed.expected[rows], sites.matrix(recipe.predictors)
        scaled, located = (
            scale.forward(thickness),
            with_coordinates(sites, recipe.predictors, prepared.origin),
        )
        stepwise = forest = kriging = None
        if recipe.predictors:
            stepwise = Stepwise.fit(predictors, thickness)
            growth = replace(recipe.growth, trees=min(recipe.growth.trees, most_trees))
            forest = Forest.fit(sites.matrix(recipe.forest_predictors), thickness, growth, recipe.seed)
        if sites.position is not None and prepared.covariance:
            kriging = Kriging.fit(sites.position, predictors, scaled, prepared.standard, prepared.covariance)
        growth = Growth(min(200, most_trees), max(len(located) // 3, 2), 8, False, 0.6)
        missing = left_out(sites, recipe)
        return cls(
            recipe=recipe,
            names=tuple(name for name in SINGLE if name not in missing),
            origin=prepared.origin,
            scale=scale,
            median=float(np.median(thickness)),
            ceiling=2 * float(thickness.max()),
            curvature_range=np.array(empirical.CURVATURE_RANGE),
            stepwise=stepwise,
            forest=forest,
            quantile_forest=QuantileForest.fit(located, scaled, growth, recipe.seed),
            kriging=kriging,
        )

    def predict(self, sites: Sites, wanted: Collection[str] = SINGLE) -> dict[str, Floats]:
        """The wanted models' thicknesses, none negative, with the quantile forest's and its SPREAD."""
        located = with_coordinates(sites, self.recipe.predictors, self.origin)
        low, middle, high = self.quantile_forest.quantiles(located, (0.1, 0.5, 0.9))
        predictors, columns = located[: len(self.recipe.predictors)], sites.columns
        results = {"median": np.full(len(sites), self.median), "quantile_forest": self.scale.back(middle)}
        if "sapt" in self.names:
            z0, slope = columns["z0"].astype(float), columns["slope"].astype(float)
            results["sapt"] = empirical.sapt(z0, slope)
            results["sept"] = empirical.sept(z0, slope, conversion(self.recipe.unit, "cm"))
            if "gpt" in self.names:
                results["gpt"] = empirical.gpt(
                    z0, slope, columns["profile_curvature"].astype(float), self.curvature_range
                )
        if self.stepwise and "stepwise" in wanted:
            results["stepwise"] = np.clip(self.stepwise.predict(predictors), 0, self.ceiling)
        if self.forest and "forest" in wanted:
            results["forest"] = self.forest.predict(sites.matrix(self.recipe.forest_predictors))
        if self.kriging and sites.position is not None and "kriging" in wanted:
            kriged = self.scale.back(self.kriging.predict(sites.position, predictors))
            results["kriging"] = np.minimum(kriged, self.ceiling)
        return {name: results[name] for name in SINGLE if name in results} | {SPREAD: high - low}
