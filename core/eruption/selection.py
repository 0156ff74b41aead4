"""The candidate models, and the rule that prefers the simpler unless the evidence is clear."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from lapilli.core.eruption.features import Feature, FeatureSet, Kind
from lapilli.core.eruption.learners import Family
from lapilli.core.eruption.scores import Ranking

RISK = 0.05
COMPLEXITY: dict[Family, int] = {
    "markov": 0,
    "repose": 1,
    "reading": 1,
    "buildup": 1,
    "rule": 2,
    "logistic": 3,
    "trees": 4,
    "kcm": 4,
}
PLAIN_RULES: dict[Family, tuple[Kind, ...]] = {
    "repose": ("duration",),
    "reading": ("value", "latest"),
    "buildup": ("recharge",),
}
"""The rules with no window to choose, and the features that each reads."""


@dataclass(frozen=True)
class Candidate:
    family: Family
    window: int | None = None
    features: FeatureSet | None = None
    k: int | None = None


MARKOV = Candidate("markov")


def _allowed(family: Family, feature_sets: Sequence[FeatureSet]) -> bool:
    """Whether a model that has no settings reads only the kind of features asked for."""
    kinds = PLAIN_RULES.get(family, ())
    return any(all(Feature(kind).belongs(chosen, ()) for kind in kinds) for chosen in feature_sets)


def list_candidates(
    model: Family | str, windows: Sequence[int], feature_sets: Sequence[FeatureSet], ks: Sequence[int]
) -> list[Candidate]:
    """Every distinct combination for one family, or for all with `auto`, the simplest first."""
    found = []
    for family in COMPLEXITY:
        if model not in ("auto", family):
            continue
        if family == "markov" or family in PLAIN_RULES:
            if model == family or _allowed(family, feature_sets):
                found.append(Candidate(family))
        else:
            sizes: Sequence[int | None] = sorted(ks, reverse=True) if family == "kcm" else [None]
            found += [Candidate(family, *rest) for rest in product(sorted(windows), feature_sets, sizes)]
    return list(dict.fromkeys(found))


def best_of(candidates: Sequence[Candidate], rankings: Mapping[Candidate, Ranking]) -> Candidate:
    """The one with the highest AUC; the first, if they are level or untried."""
    return max(candidates, key=lambda candidate: rankings[candidate].auc)


def choose(rankings: Mapping[Candidate, Ranking], contested: Collection[Candidate] = ()) -> Candidate:
    """Climb from the simplest candidates to the most complex, moving only on clear evidence.

    The best of each level of complexity must beat chance, and then the choice so far. The more candidates
    there are to be lucky, the stricter the tests. Within one family, the first candidate holds the place.
    A `contested` rule is a bet on one of several variables, so it is no simpler than their combination.
    """
    chosen, *others = rankings
    levels = {other: COMPLEXITY["logistic" if other in contested else other.family] for other in others}
    ladder = sorted(set(levels.values()))
    for level in ladder:
        rivals = [candidate for candidate in others if levels[candidate] == level]
        best = best_of(rivals, rankings)
        ranking = rankings[best]
        clearly_better = chosen == MARKOV or ranking.beats(rankings[chosen], RISK / len(rivals))
        if clearly_better and ranking.beats_chance(RISK / max(len(rivals), len(ladder))):
            chosen = best
    return chosen
