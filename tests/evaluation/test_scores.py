import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lapilli.core.evaluation.confusion import Confusion
from lapilli.core.evaluation.evaluate import evaluate
from lapilli.core.evaluation.footprints import Footprints
from lapilli.core.grid import Grid


def test_indicators_of_a_worked_example():
    expected = {
        "ppv": 3 / 4,
        "tpr": 3 / 5,
        "fpr": 1 / 15,
        "tnr": 14 / 15,
        "csi": 1 / 2,
        "acc": 0.85,
        "duc": 8 / 15,
    }
    assert Confusion(tp=30, fp=10, fn=20, tn=140).indicators() == pytest.approx(expected)


def test_an_undefined_ratio_is_not_zero():
    nothing = Confusion(tp=0, fp=0, fn=5, tn=95)
    assert math.isnan(nothing.ppv) and math.isnan(nothing.worst)
    assert nothing.csi == 0


@given(*[st.integers(1, 10**9)] * 4)
def test_duc_is_tpr_less_fpr_and_zero_by_chance(tp, fp, fn, tn):
    matrix = Confusion(tp, fp, fn, tn)
    assert matrix.duc == pytest.approx(matrix.tpr - matrix.fpr, abs=1e-12)
    assert matrix.by_chance().duc == pytest.approx(0, abs=1e-9)


@given(
    st.integers(0, 1000), st.sampled_from([0.05, 0.3, 0.8]), st.sampled_from([(5, 5), (3, 30), (0.5, 0.5)])
)
def test_any_scatter_of_cells_is_counted_once_and_scored_as_scikit_learn_does(seed, density, steps):
    random = np.random.default_rng(seed)
    grid = Grid(18, 14, step_x=steps[0], step_y=steps[1])
    cells = tuple(np.flatnonzero(random.random(252) < density * share) for share in (1, 0.5, 0.02))
    footprints = Footprints(grid, ("a", "b", "c"), cells)
    values = np.where(random.random(grid.shape) < 0.1, np.nan, random.integers(0, 20, grid.shape) / 20)
    dem = np.where(random.random(grid.shape) < 0.1, np.nan, random.integers(0, 5, grid.shape))
    result = evaluate(values, footprints, dem, threshold=0.05, sector_length=20)

    scored = ~np.isnan(values)
    observed, card = footprints.observed[scored], result.card
    tn, fp, fn, tp = metrics.confusion_matrix(observed, values[scored] > 0.051).ravel()
    assert card.confusion(0.05) == Confusion(tp, fp, fn, tn)
    assert card.matrices(0.05).sum(axis=0).tolist() == [tp, fp, fn, tn]
    assert result.roc_area == pytest.approx(metrics.roc_auc_score(observed, values[scored]))
    assert result.toc_area == pytest.approx(result.roc_area)
    sectors, rings = card.counts(card.sectors, 0.05), card.counts(card.rings, 0.05)
    assert (sectors.predicted.sum(), sectors.unpredicted.sum()) == (tp, fn)
    assert (rings.predicted.sum(), rings.unpredicted.sum()) == (tp + fp, fn + tn)
    assert (sectors.end > sectors.start).all()
    assert ((result.sector >= 0) == footprints.observed).all()


def test_a_continuous_map_keeps_exact_areas_and_round_thresholds(plane, flow):
    footprints = plane.footprints(flow, shapely.box(400, 100, 430, 600))
    depths = np.random.default_rng(0).lognormal(footprints.observed - 1.0).astype("float32")
    result = evaluate(depths, footprints, threshold=0.123456)
    assert result.card.levels.size < 5000
    for threshold in (0.123456, 0.05, 1.37):
        expected = Confusion.of(depths > np.float32(threshold), footprints.observed)
        assert result.card.confusion(threshold) == expected
    near = result.flow == 1
    assert result.flow_roc_areas[1] == pytest.approx(
        metrics.roc_auc_score(footprints.observed[near], depths[near])
    )


@pytest.mark.parametrize(
    ("predicted", "error"),
    [
        ([shapely.box(100, 300, 150, 800)], 0),
        ([shapely.box(100, 420, 150, 800)], -120),
        ([shapely.box(20, 200, 230, 800)], 100),
        ([shapely.box(100, 420, 150, 800), shapely.box(120, 20, 130, 30)], -120),
        ([shapely.box(100, 700, 180, 800), shapely.box(160, 300, 180, 800)], 0),
        ([shapely.box(400, 400, 410, 410)], -500),
    ],
    ids=["exact", "short", "long and wide", "stray speck", "alongside", "missed"],
)
def test_runout_error(plane, flow, predicted, error):
    result = evaluate(plane.mask(*predicted), plane.footprints(flow), plane.dem)
    assert result.runout_errors[0] == pytest.approx(error, abs=1)


def test_an_overshoot_that_turns_down_a_valley_is_measured_along_it(plane, flow):
    predicted = plane.mask(flow, shapely.box(100, 280, 450, 300))
    assert evaluate(predicted, plane.footprints(flow), plane.dem).runout_errors[0] == pytest.approx(
        300, abs=15
    )


def test_runout_error_is_undefined_when_the_toe_is_unknown(plane, flow):
    hidden = np.where(plane.mask(shapely.box(0, 0, 600, 350)), np.nan, plane.mask(flow))
    assert np.isnan(evaluate(hidden, plane.footprints(flow), plane.dem).runout_errors[0])
    assert np.isnan(evaluate(plane.mask(flow), plane.footprints(flow)).runout_errors[0])
