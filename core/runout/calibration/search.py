"""One CMA-ES search (Hansen 2016, doi:10.48550/arXiv.1604.00772) on one view of the event."""

import math
from dataclasses import dataclass, field

import numpy as np
from cmaes import CMA

from lapilli.core.grid import Floats
from lapilli.core.runout.calibration.space import Space
from lapilli.core.runout.calibration.trials import SCORED, TOO_COSTLY, Attempt, Trial
from lapilli.core.runout.parameters import Parameters

POPULATION = 14
_FIRST_SPREAD = 0.22
_HOPELESS_MARGIN = 0.06
_FREE_STEPS = 10_000
_PRICE_OF_DOUBLING = 0.015


def merit(trial: Trial) -> float:
    """The score, less a little for costly sets: among equally good maps, the quicker one wins."""
    if trial.verdict == TOO_COSTLY:
        return -math.inf
    return trial.score - _PRICE_OF_DOUBLING * math.log2(max(trial.cost / _FREE_STEPS, 1))


def seed_for(seed: int, *purpose: int) -> int:
    return int(np.random.SeedSequence([seed, *purpose]).generate_state(1)[0])


@dataclass
class Search:
    space: Space
    view: int
    seed: int
    runs: int
    most_steps: int
    generations: int
    trials: list[Trial] = field(default_factory=list)

    def __post_init__(self) -> None:
        # CMA-ES needs two dimensions; a spare one is ignored.
        start = np.resize(self.space.point(self.space.start), max(len(self.space.bounds), 2))
        self._optimiser = CMA(
            np.clip(start, 0.05, 0.95),
            _FIRST_SPREAD,
            bounds=np.tile([0.0, 1.0], (len(start), 1)),
            seed=self.seed,
            population_size=POPULATION,
        )
        self._points: list[Floats] = []
        self._least_score = -math.inf

    def ask(self) -> list[Attempt]:
        """The next generation, or nothing at the end. Its sets share their random numbers, to compare fairly."""
        generation = self._optimiser.generation
        if generation >= self.generations or self._optimiser.should_stop():
            return []
        self._points = [self._optimiser.ask() for _ in range(POPULATION)]
        shared = self.view, seed_for(self.seed, generation), self.runs, self.most_steps, self._least_score
        return [Attempt(self.space.parameters(point), *shared) for point in self._points]

    def tell(self, trials: list[Trial]) -> None:
        self.trials += trials
        losses = [min(-merit(trial), 1e9) for trial in trials]
        self._optimiser.tell(list(zip(self._points, losses, strict=True)))
        scores = [trial.score for trial in trials if trial.verdict != TOO_COSTLY]
        self._least_score = float(np.median(scores)) - _HOPELESS_MARGIN if scores else -math.inf

    def finalists(self, count: int) -> list[Parameters]:
        """Where the search has settled, and its best trials, which may only have been lucky."""
        best = sorted((trial for trial in self.trials if trial.verdict == SCORED), key=merit, reverse=True)
        return [
            self.space.parameters(self._optimiser.mean),
            *(trial.attempt.parameters for trial in best[:count]),
        ]
