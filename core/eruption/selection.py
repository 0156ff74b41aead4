"""The candidate models, and the rule that prefers the simpler unless the evidence is clear."""

from collections.abc import Mapping, Sequence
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


def choose(rankings: Mapping[Candidate, Ranking]) -> Candidate:
    """Climb from the simplest candidates to the most complex, moving only on clear evidence.

    The best of each level of complexity must beat chance, and then the choice so far. The more candidates
    there are to be lucky, the stricter the tests. Within one family, the first candidate holds the place.
    """
    chosen, *others = rankings
    for level in sorted({COMPLEXITY[candidate.family] for candidate in others}):
        rivals = [candidate for candidate in others if COMPLEXITY[candidate.family] == level]
        best = max(rivals, key=lambda candidate: rankings[candidate].auc)
        risk = RISK / len(rivals)
        ranking = rankings[best]
        if ranking.beats_chance(risk) and (chosen == MARKOV or ranking.beats(rankings[chosen], risk)):
            chosen = best
    return chosen
