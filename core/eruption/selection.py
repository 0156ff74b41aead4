"""The candidate models, and the rule that prefers the simpler unless the evidence is clear."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lapilli.core.eruption.features import FeatureSet
from lapilli.core.eruption.learners import Family
from lapilli.core.eruption.scores import Ranking

RISK = 0.05
COMPLEXITY: dict[Family, int] = {"markov": 0, "repose": 1, "rule": 1, "logistic": 2, "trees": 3, "kcm": 3}


@dataclass(frozen=True)
class Candidate:
    family: Family
    window: int | None = None
    features: FeatureSet | None = None
    k: int | None = None


MARKOV = Candidate("markov")


def list_candidates(
    model: Family | str, windows: Sequence[int], feature_sets: Sequence[FeatureSet], ks: Sequence[int]
) -> list[Candidate]:
    """Every distinct combination for one family, or for all with `auto`, the simplest first."""
    found = []
    for family in COMPLEXITY:
        if model not in ("auto", family):
            continue
        if family in ("markov", "repose"):
            found.append(Candidate(family))
        else:
            sizes: Sequence[int | None] = sorted(ks, reverse=True) if family == "kcm" else [None]
            found += [Candidate(family, *rest) for rest in product(sorted(windows), feature_sets, sizes)]
    return list(dict.fromkeys(found))


def choose(rankings: Mapping[Candidate, Ranking], contested: Collection[Candidate] = ()) -> Candidate:
    """Climb from the simplest candidates to the most complex, moving only on clear evidence.

    The best of each level of complexity must beat chance, and then the choice so far. The more candidates
    there are to be lucky, the stricter the tests. Within one family, the first candidate holds the place.
    A `contested` rule is a bet on one of several variables, so it counts as complex.
    """
    chosen, *others = rankings
    levels = {other: COMPLEXITY["trees" if other in contested else other.family] for other in others}
    for level in sorted(set(levels.values())):
        rivals = [candidate for candidate in others if levels[candidate] == level]
        best = max(rivals, key=lambda candidate: rankings[candidate].auc)
        ranking = rankings[best]
        clearly_better = chosen == MARKOV or ranking.beats(rankings[chosen], RISK / len(rivals))
        if clearly_better and ranking.beats_chance(RISK / len(others)):
            chosen = best
    return chosen
