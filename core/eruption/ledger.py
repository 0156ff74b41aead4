"""The candidates' past forecasts, from which each edition is chosen, calibrated and given its alarm."""

from dataclasses import replace

import numpy as np

from lapilli.core.eruption.autocm import Floats
from lapilli.core.eruption.forecaster import Model
from lapilli.core.eruption.learners import ridge_logistic
from lapilli.core.eruption.problem import FIRST_EDITION, Problem, Steps
from lapilli.core.eruption.record import Flags
from lapilli.core.eruption.scores import Ranking
from lapilli.core.eruption.selection import Candidate

_THRESHOLD_ROWS = 10_000
_CALIBRATION_PENALTY = 4.0
_LEAST_SLOPE = 0.1


def _calibrated(model: Model, lift: Floats, base: Floats, changed: Flags, events: int) -> Model:
    """Platt's scaling on a candidate's earlier forecasts, held near no change while events are few."""
    tried = lift != 0
    if not len(model.columns) or not changed[tried].any():
        return model
    lift, base, changed = lift[tried], base[tried], changed[tried]
    penalty = np.full(2, _CALIBRATION_PENALTY * max(1, changed.sum() / events))
    design = np.column_stack([np.ones(len(lift)), lift])
    (shift, steeper), _ = ridge_logistic(design, changed, penalty, base + lift)
    return replace(model, shift=float(shift), slope=max(float(1 + steeper), _LEAST_SLOPE))


def alarm_threshold(past: Floats, share: float) -> float:
    """The lowest threshold that at most `share` of the past probabilities exceed.

    >>> round(alarm_threshold(np.arange(10) / 10, 0.2), 6)
    0.7
    """
    # The margin keeps a tie below the threshold, however it is rounded.
    return float(np.quantile(past, 1 - share, method="inverted_cdf")) * (1 + 1e-9) if len(past) else 1.0


class Ledger:
    """The forecasts that every candidate has made so far in one state."""

    def __init__(self, problem: Problem, erupting: bool, alarm_share: float) -> None:
        self._problem, self._erupting, self._alarm_share = problem, erupting, alarm_share
        self._steps = problem.steps(erupting, FIRST_EDITION - 1, len(problem.matrix))
        self._lifts = np.empty((len(problem.candidates), len(self._steps)))
        self._base = np.empty(len(self._steps))
        self._filled = 0
        self.rankings: dict[Candidate, Ranking] = {}

    def _settled(self, known: int) -> tuple[Floats, Floats, Steps]:
        count = self._steps.searchsorted(known - self._problem.horizon)
        return self._lifts[:, :count], self._base[:count], self._steps[:count]

    def add(self, base: float, lifts: Floats) -> None:
        new = slice(self._filled, self._filled + lifts.shape[1])
        self._lifts[:, new], self._base[new], self._filled = lifts, base, new.stop

    def rank(self, known: int) -> None:
        lifts, _, steps = self._settled(known)
        changed, spell = self._problem.changed[steps], self._problem.spell[steps]
        self.rankings = {
            candidate: Ranking.of(changed, lift, spell)
            for candidate, lift in zip(self._problem.candidates, lifts, strict=True)
        }

    def issue(self, candidate: Candidate, models: list[Model], known: int) -> Model:
        """A candidate's newest model, calibrated and with its alarm threshold."""
        problem = self._problem
        index = problem.candidates.index(candidate)
        lifts, base, steps = self._settled(known)
        events = self.rankings[candidate].events
        model = _calibrated(models[index], lifts[index], base, problem.changed[steps], events)
        if self._erupting:
            return model
        past = problem.steps(False, 0, known)
        if len(past) > _THRESHOLD_ROWS:
            past = np.random.default_rng([problem.seed, known]).choice(past, _THRESHOLD_ROWS, replace=False)
        rows = problem.matrix[past]
        chances = model.chance(rows[~model.blind(rows)])
        return replace(model, threshold=alarm_threshold(chances, self._alarm_share))
