"""Training by walking forward in time.

At fixed moments every candidate is fitted to the steps so far and forecasts until the next such moment. Each
edition then chooses, calibrates and sets its alarm from those earlier forecasts alone. So the forecasts of
the editions, the choice of model included, are out of sample, and adding data never changes them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lapilli.core.errors import InputError
from lapilli.core.eruption.autocm import Floats
from lapilli.core.eruption.features import (
    LADDER,
    Feature,
    Scale,
    compute_features,
    list_features,
    trustworthy,
    windows_up_to,
)
from lapilli.core.eruption.forecaster import Edition, Forecaster, Model
from lapilli.core.eruption.learners import NO_FIT, Columns, Sample, fit, ridge_logistic
from lapilli.core.eruption.record import Flags, Monitoring, State, Step
from lapilli.core.eruption.scorers import logit
from lapilli.core.eruption.scores import Ranking
from lapilli.core.eruption.selection import MARKOV, Candidate, choose
from lapilli.core.work import SERIAL, Progress, Runner, quiet

FIRST_EDITION = 30
GROWTH = 1.25
_MOST_ROWS = {True: 1000, False: 3000}
"""A fit sees a random sample of the steps before a change, and of the others."""
_THRESHOLD_ROWS = 10_000
_CALIBRATION_PENALTY = 4.0
_LEAST_SLOPE = 0.1

Steps = NDArray[np.intp]


def schedule(count: int) -> list[int]:
    """How many steps each edition knows. Only the last depends on the length of the record.

    >>> schedule(70)
    [30, 38, 48, 60, 70]
    """
    known = [FIRST_EDITION]
    while known[-1] < count:
        known.append(int(np.ceil(known[-1] * GROWTH)))
    return [*known[:-1], count]


@dataclass(frozen=True)
class _Problem:
    matrix: Floats
    features: list[Feature]
    state: State
    step: Step
    horizon: int
    candidates: list[Candidate]
    seed: int

    @cached_property
    def changed(self) -> Flags:
        return self.state.outcome(self.horizon) != self.state.erupting[: -self.horizon]

    @cached_property
    def spell(self) -> Steps:
        return self.state.spell()

    @cached_property
    def variables(self) -> Columns:
        return np.unique([feature.variable for feature in self.features], return_inverse=True)[1]

    def steps(self, erupting: bool, start: int, stop: int) -> Steps:
        return start + np.flatnonzero(self.state.erupting[start : max(stop, 0)] == erupting)

    def settled(self, erupting: bool, known: int) -> Steps:
        """The steps whose outcome is known once `known` steps have passed."""
        return self.steps(erupting, 0, known - self.horizon)

    def columns(self, candidate: Candidate, usable: Flags) -> Columns:
        if candidate.window is None or candidate.features is None:
            return np.flatnonzero(usable & [feature.kind == "duration" for feature in self.features])
        windows = windows_up_to(candidate.window, self.step)
        return np.flatnonzero(usable & [item.belongs(candidate.features, windows) for item in self.features])


def _fit_all(problem: _Problem, erupting: bool, known: int) -> list[Model]:
    steps = problem.settled(erupting, known)
    changed = problem.changed[steps]
    base = float(logit((changed.sum() + 0.5) / (len(steps) + 1)))
    if not 0 < changed.sum() < len(steps):
        return [Model("markov", NO_FIT.columns, Scale(*np.zeros((4, 0))), NO_FIT.scorer, base)] * len(
            problem.candidates
        )
    random = np.random.default_rng([problem.seed, known, erupting])
    drawn = [random.permutation(steps[changed == kind])[:most] for kind, most in _MOST_ROWS.items()]
    steps = np.sort(np.concatenate(drawn))
    rows = problem.matrix[steps]
    scale = Scale.of(rows)
    usable = trustworthy(problem.features, scale, LADDER[problem.step][-1])
    events = len(np.unique(problem.spell[drawn[0]]))
    sample = Sample(
        scale(rows), problem.variables, problem.changed[steps], events, int(random.integers(2**32))
    )
    models = []
    for candidate in problem.candidates:
        allowed = problem.columns(candidate, usable)
        columns, scorer, contested = fit(candidate.family, sample, allowed, candidate.k or 0)
        family = candidate.family if len(columns) else "markov"
        models.append(
            Model(family, columns, scale.of_columns(columns.tolist()), scorer, base, contested=contested)
        )
    return models


def _advance(problem: _Problem, unit: tuple[bool, int, int]) -> tuple[list[Model], Floats]:
    """Fit each candidate to the first `known` steps, and give its lifts until the next edition."""
    erupting, known, next_known = unit
    models = _fit_all(problem, erupting, known)
    rows = problem.matrix[problem.steps(erupting, known - 1, next_known - 1)]
    return models, np.array([model.lift(rows) for model in models])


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


class _Ledger:
    """The forecasts that every candidate has made so far in one state."""

    def __init__(self, problem: _Problem, erupting: bool, alarm_share: float) -> None:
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


@dataclass(frozen=True)
class Training:
    forecasters: dict[str, Forecaster]
    """The `model`, and the baselines `rule` and `markov`."""
    matrix: Floats
    """The features of every step, those after the last edition included."""
    rankings: dict[bool, dict[Candidate, Ranking]]
    """The last edition's evidence, at rest (False) and when erupting (True)."""
    chosen: dict[bool, Candidate]


def trial_rows(rankings: dict[bool, dict[Candidate, Ranking]]) -> list[dict[str, object]]:
    """One row per candidate, with its AUCs in validation, the best first."""
    order = sorted(rankings[False], key=lambda candidate: -np.nan_to_num(rankings[False][candidate].auc))
    return [
        {
            "model": candidate.family,
            "window": candidate.window,
            "features": candidate.features,
            "k": candidate.k,
            "onset_auc": rankings[False][candidate].auc,
            "ending_auc": rankings[True][candidate].auc,
        }
        for candidate in order
    ]


def features_for(names: Sequence[str], step: Step, candidates: Sequence[Candidate]) -> list[Feature]:
    longest = {LADDER[step][-1], *(candidate.window for candidate in candidates if candidate.window)}
    return list_features(names, sorted({*longest, *LADDER[step]}))


def train(
    monitoring: Monitoring,
    state: State,
    candidates: Sequence[Candidate],
    horizon: int = 1,
    alarm_share: float = 0.1,
    known: int | None = None,
    seed: int = 0,
    runner: Runner = SERIAL,
    progress: Progress = quiet,
) -> Training:
    """Train on the first `known` steps (all by default), choosing among candidates listed simplest first."""
    known = len(monitoring) if known is None else known
    if known < (least := FIRST_EDITION + horizon):
        raise InputError(
            f"There are {max(known, 0)} {monitoring.step}s to learn from, and at least {least} are needed. "
            "Give a longer record.",
            "series",
        )
    baselines = {"rule": Candidate("rule", LADDER[monitoring.step][-1], "all"), "markov": MARKOV}
    everyone = list(dict.fromkeys([*candidates, *baselines.values()]))
    features = features_for(monitoring.names, monitoring.step, everyone)
    matrix = compute_features(features, monitoring, state)
    past = State(state.erupting[:known], state.lasted)
    problem = _Problem(matrix[:known], features, past, monitoring.step, horizon, everyone, seed)
    ledgers = {erupting: _Ledger(problem, erupting, alarm_share) for erupting in (False, True)}
    moments = schedule(known)
    units = [
        (erupting, moment, following)
        for moment, following in zip(moments, [*moments[1:], known], strict=True)
        for erupting in ledgers
    ]
    fits = runner.map(_advance, problem, units)
    editions: dict[str, list[Edition]] = {name: [] for name in ("model", *baselines)}
    for done, moment in enumerate(moments, 1):
        rankings, chosen = {}, {}
        issued: dict[str, list[Model]] = {name: [] for name in editions}
        for erupting, ledger in ledgers.items():
            models, lifts = next(fits)
            ledger.rank(moment)
            rankings[erupting] = {candidate: ledger.rankings[candidate] for candidate in candidates}
            contested = [
                candidate for candidate, model in zip(everyone, models, strict=True) if model.contested
            ]
            chosen[erupting] = choose(rankings[erupting], contested)
            for name, candidate in {"model": chosen[erupting], **baselines}.items():
                issued[name].append(ledger.issue(candidate, models, moment))
            ledger.add(models[0].base, lifts)
        for name, pair in issued.items():
            editions[name].append(Edition(monitoring.first + moment - 1, *pair))
        status = f"up to {monitoring.date(moment - 1)}: {chosen[False].family}"
        progress("Walking forward", done, len(moments), status=status, leaderboard=trial_rows(rankings)[:10])
    forecasters = {
        name: Forecaster(monitoring.step, horizon, features, made) for name, made in editions.items()
    }
    return Training(forecasters, matrix, rankings, chosen)
