"""Fitting each family of model to past steps of one state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lapilli.core.eruption.autocm import Floats, auto_cm, z_transform
from lapilli.core.eruption.record import Flags
from lapilli.core.eruption.scorers import (
    NO_LIFT,
    TREE_DEPTH,
    Forest,
    Linear,
    Neighbours,
    Scorer,
    logit,
    sigmoid,
)

Family = Literal["markov", "repose", "reading", "buildup", "rule", "logistic", "trees", "kcm"]
Columns = NDArray[np.intp]


class Fit(NamedTuple):
    columns: Columns
    """The columns that the scorer reads, the most telling first."""
    scorer: Scorer
    contested: bool = False
    """Whether a rule on another variable would do about as well."""


NO_FIT = Fit(np.zeros(0, np.intp), NO_LIFT)
_CLEAR_LEAD = 3.0
"""In log likelihood: odds of 20 to 1."""
_TWINS = 0.9
"""Rules whose forecasts correlate so well are one rule, as when a count is given by day and by hour."""
_SHORTLIST = 12
_TREES = 32


def ridge_logistic(
    design: Floats, changed: Flags, penalty: Floats, offset: Floats | float = 0.0
) -> tuple[Floats, float]:
    """The weights of a penalised logistic regression, and their penalised log likelihood."""

    def merit(weights: Floats) -> float:
        odds = offset + design @ weights
        return float(odds[changed].sum() - np.logaddexp(0, odds).sum() - penalty @ weights**2 / 2)

    weights = np.zeros(design.shape[1])
    best = merit(weights)
    for _ in range(50):
        probability = sigmoid(offset + design @ weights)
        curvature = (design.T * (probability * (1 - probability))) @ design + np.diag(penalty)
        move = np.linalg.solve(curvature, design.T @ (changed - probability) - penalty * weights)
        # Newton's step overshoots when changes are rare.
        while (reached := merit(weights + move)) < best - 1e-9:
            move /= 2
        weights, gain, best = weights + move, reached - best, reached
        if gain < 1e-6:
            break
    return weights, best


@dataclass(frozen=True)
class Sample:
    """Standardised features of past steps, and whether the state changed within the horizon after each."""

    rows: Floats
    variables: NDArray[np.intp]
    """For each column, the number of the variable that it was made from."""
    changed: Flags
    events: int
    """The number of onsets or endings. With a long horizon, each is counted by many rows."""
    seed: int = 0

    @cached_property
    def usual(self) -> float:
        return float(self.changed.mean())

    @cached_property
    def repeats(self) -> float:
        return max(1.0, float(self.changed.sum()) / self.events)

    def shortlist(self, columns: Columns) -> Columns:
        """The columns that differ most from their mean before a change, the most telling first."""
        pull = (self.changed - self.usual) @ self.rows
        return columns[np.argsort(-np.abs(pull[columns]).round(9), kind="stable")[:_SHORTLIST]]


def _regression(sample: Sample, columns: Columns) -> tuple[Fit, float]:
    """A logistic regression and its merit. The sum of its weights has a standard normal prior.

    Sharing the weight among kindred features is steadier than betting on one, when events are few.
    """
    design = np.column_stack([np.ones(len(sample.rows)), sample.rows[:, columns]])
    penalty = np.r_[1e-6, np.full(len(columns), len(columns) * sample.repeats)]
    weights, merit = ridge_logistic(design, sample.changed, penalty, logit(sample.usual))
    order = np.argsort(-np.abs(weights[1:]).round(9), kind="stable")
    return Fit(columns[order], Linear(weights[:1].reshape(()), weights[1:][order])), merit


def _twins(sample: Sample, *rules: Fit) -> bool:
    """Whether two rules say the same, on the steps where both know their main feature."""
    rows = sample.rows[sample.rows[:, [rule.columns[0] for rule in rules]].all(axis=1)]
    if not len(rows):
        return False
    one, other = (lift - lift.mean() for lift in (rule.scorer.lift(rows[:, rule.columns]) for rule in rules))
    return bool(one @ other > _TWINS * np.sqrt((one @ one) * (other @ other)))


def fit_rule(sample: Sample, columns: Columns) -> Fit:
    """The best regression on the features of a single variable, or on the elapsed time."""
    variables = sample.variables[columns]
    rivals = np.unique(np.r_[sample.variables[sample.shortlist(columns)], variables[0]])
    fits = [_regression(sample, columns[variables == variable]) for variable in rivals]
    (best, merit), *others = sorted(fits, key=lambda fitted: -round(fitted[1], 6))
    close = (other for other, its_merit in others if merit - its_merit < _CLEAR_LEAD)
    return best._replace(contested=not all(_twins(sample, best, other) for other in close))


def fit_trees(sample: Sample, columns: Columns) -> Fit:
    """A shallow forest of extremely randomised trees."""
    # Forecasts never fit, so they are spared this slow import.
    from sklearn.tree import ExtraTreeRegressor

    rows = np.asfortranarray(sample.rows[:, columns], np.float32)
    random = np.random.RandomState(sample.seed)
    grower = ExtraTreeRegressor(
        max_depth=TREE_DEPTH,
        min_samples_leaf=round(5 * sample.repeats),
        max_features=0.3,
        random_state=random,
    )
    trees = [grower.fit(rows, sample.changed.astype(float), check_input=False).tree_ for _ in range(_TREES)]
    importance = sum(tree.compute_feature_importances(normalize=False) for tree in trees)
    order = np.argsort(-importance, kind="stable")
    column = np.concatenate([tree.feature for tree in trees])
    if not len(used := order[np.isin(order, column)]):
        return NO_FIT
    place = np.zeros(len(columns), np.intp)
    place[used] = np.arange(len(used))
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = np.concatenate(
        [
            np.column_stack([tree.children_left, tree.children_right]) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
    )
    children[column < 0] = np.flatnonzero(column < 0)[:, None]
    cut = np.concatenate([tree.threshold for tree in trees])
    share = np.concatenate([tree.value.ravel() for tree in trees])
    return Fit(
        columns[used], Forest(roots, children, place[column.clip(0)], cut, share, np.array(sample.usual))
    )


def fit_kcm(sample: Sample, columns: Columns, k: int) -> Fit:
    """K-CM on the most telling columns. Among hundreds, every record is about as far as every other."""
    columns = sample.shortlist(columns)
    rows = sample.rows[:, columns]
    signs = np.where((sample.changed - sample.usual) @ rows < 0, -1.0, 1.0)
    squeezed = Neighbours.squeeze(rows, signs)
    similarity = auto_cm(squeezed).similarity
    records = z_transform(squeezed, similarity)
    return Fit(columns, Neighbours(signs, similarity, records, sample.changed.astype(float), np.array(k)))


def fit(family: Family, sample: Sample, columns: Columns, k: int) -> Fit:
    if family == "markov" or not len(columns) or not 0 < sample.usual < 1:
        return NO_FIT
    if family == "trees":
        return fit_trees(sample, columns)
    if family == "kcm":
        return fit_kcm(sample, columns, k)
    if family == "logistic":
        return _regression(sample, sample.shortlist(columns))[0]
    return fit_rule(sample, columns)
