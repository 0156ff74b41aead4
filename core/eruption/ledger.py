"""The candidates' past forecasts, from which each edition is chosen, calibrated and given its alarm."""

from dataclasses import replace

import numpy as np

from lapilli.core.eruption.alarm import RecentRest, alarm_threshold
from lapilli.core.eruption.autocm import Floats
from lapilli.core.eruption.forecaster import Model
from lapilli.core.eruption.learners import ridge_logistic
from lapilli.core.eruption.problem import FIRST_EDITION, Problem
from lapilli.core.eruption.record import Flags, Steps
from lapilli.core.eruption.scorers import sigmoid
from lapilli.core.eruption.scores import Ranking
from lapilli.core.eruption.selection import Candidate

_CALIBRATION_PENALTY = 4.0
_LEAST_SLOPE = 0.1
_ANCHOR_ROWS = 10_000
_BISECTIONS = 30


def _slope(lift: Floats, base: Floats, changed: Flags, events: int) -> float:
    """Platt's slope for a candidate's earlier forecasts, held near 1 while events are few."""
    tried = lift != 0
    if not changed[tried].any():
        return 1.0
    lift, base, changed = lift[tried], base[tried], changed[tried]
    penalty = np.full(2, _CALIBRATION_PENALTY * max(1, changed.sum() / events))
    design = np.column_stack([np.ones(len(lift)), lift])
    (_, steeper), _ = ridge_logistic(design, changed, penalty, base + lift)
    return max(float(1 + steeper), _LEAST_SLOPE)


def _anchored(model: Model, rows: Floats) -> Model:
    """The model, shifted until its mean chance on past rows is the past rate.

    Platt's own shift would not do: it mends the bias of earlier editions, which this one has learnt away.
    """
    lift, usual = model.lift(rows), sigmoid(model.base)
    low, high = -model.slope * lift.max() - 1, -model.slope * lift.min()
    for _ in range(_BISECTIONS):
        model = replace(model, shift=float(low + high) / 2)
        low, high = (model.shift, high) if model.calibrated(lift).mean() < usual else (low, model.shift)
    return model


def _floor(usual: float, events: int) -> float:
    """Even if every past change was announced, half of one in `events` + 1 may not be (Jeffreys's prior)."""
    return usual * 0.5 / (events + 1)


class Ledger:
    """The forecasts that every candidate has made so far in one state."""

    def __init__(self, problem: Problem, erupting: bool, alarm_share: float, recent: RecentRest) -> None:
        self._problem, self._erupting, self._alarm_share = problem, erupting, alarm_share
        self._steps = problem.steps(erupting, FIRST_EDITION - 1, len(problem.matrix))
        self._lifts = np.empty((len(problem.candidates), len(self._steps)))
        self._base = np.empty(len(self._steps))
        self._filled, self._recent = 0, recent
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
        model = models[index]
        if len(model.columns):
            events = self.rankings[candidate].events
            slope = _slope(lifts[index], base, problem.changed[steps], events)
            floor = _floor(float(sigmoid(model.base)), events)
            past = problem.settled(self._erupting, known)
            sample = np.random.default_rng([problem.seed, known]).permutation(past)[:_ANCHOR_ROWS]
            model = _anchored(replace(model, slope=slope, floor=floor), problem.matrix[sample])
        if self._erupting:
            return model
        chances = model.informed_chance(problem.matrix, self._recent.up_to(known - 1))
        return replace(model, threshold=alarm_threshold(chances, self._alarm_share))
