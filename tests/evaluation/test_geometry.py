import numpy as np
import pytest
import shapely
from shapely import LineString, Point

from lapilli.core.evaluation.evaluate import evaluate
from lapilli.core.evaluation.influence import areas_of_influence
from lapilli.core.evaluation.tracks import branch_tops

TRUNK = LineString([(200, 950), (300, 600), (300, 100)]).buffer(15)


def track_of(plane, shape, dem=None):
    """The track, and its line in map coordinates."""
    (track,) = evaluate(plane.mask(shape), plane.footprints(shape), plane.dem if dem is None else dem).tracks
    return track, track.line * [1, -1] + [0, 1000]


def tops_of(plane, shape):
    (cells,) = branch_tops(plane.footprints(shape), plane.dem)
    return np.column_stack(plane.grid.centres(*np.divmod(cells, plane.grid.columns)))


@pytest.mark.parametrize("width", [5, 10, 35, 50, 120])
def test_a_strip_has_equal_sectors_and_a_track_down_its_middle(plane, width):
    strip = shapely.box(100, 300, 100 + width, 800)
    card = evaluate(plane.mask(shapely.box(0, 600, 600, 1000)), plane.footprints(strip), plane.dem).card
    sectors = card.counts(card.sectors, 0.05)
    assert sectors.end.tolist() == list(range(50, 501, 50))
    assert sectors.predicted.tolist() == [2 * width] * 4 + [0] * 6
    assert sectors.unpredicted.tolist() == [0] * 4 + [2 * width] * 6
    assert track_of(plane, strip)[1][:, 0] == pytest.approx(100 + width / 2, abs=0.1)


def test_the_dem_decides_which_end_is_the_top(plane, flow):
    assert track_of(plane, flow)[1][[0, -1], 1] == pytest.approx([800, 300])
    assert track_of(plane, flow, plane.dem[::-1])[1][[0, -1], 1] == pytest.approx([300, 800])
    assert not track_of(plane, flow, np.zeros(plane.grid.shape))[0].oriented


@pytest.mark.parametrize("half_width", [1.2, 8, 20])
def test_a_winding_track_has_the_length_of_its_axis_even_when_thinner_than_a_cell(plane, half_width):
    y = np.linspace(950, 50, 200)
    axis = LineString(np.column_stack([300 + 80 * np.sin(y / 80), y]))
    track, line = track_of(plane, axis.buffer(half_width, cap_style="flat"))
    assert track.length == pytest.approx(axis.length, rel=0.025)
    assert shapely.distance(axis, shapely.points(line[1:-1])).max() < plane.grid.cell_width


def test_a_track_follows_a_hairpin(plane):
    axis = LineString([(50, 900), (500, 860), (500, 820), (50, 780)])
    assert track_of(plane, axis.buffer(10, cap_style="flat"))[0].length == pytest.approx(
        axis.length, rel=0.04
    )


def test_a_track_crosses_a_fan_and_does_not_run_into_its_corner(plane):
    fan = shapely.box(290, 400, 310, 900) | shapely.Polygon([(300, 420), (160, 150), (440, 150)])
    track, line = track_of(plane, fan)
    assert line[-1] == pytest.approx([300, 150], abs=10)
    assert not track.branches


def test_a_tributary_has_a_top_and_a_lobe_has_none(plane):
    branched = (
        TRUNK
        | LineString([(450, 850), (300, 600)]).buffer(10)
        | LineString([(300, 300), (420, 180)]).buffer(10)
    )
    assert tops_of(plane, branched) == pytest.approx(np.array([[200, 962], [450, 858]]), abs=6)
    assert len(track_of(plane, branched)[0].branches) == 2


@pytest.mark.parametrize(
    "shape",
    [
        shapely.union_all([TRUNK, *(Point(315, y).buffer(12) for y in range(120, 600, 40))]),
        TRUNK | LineString([(300, 550), (400, 450), (400, 300), (300, 200)]).buffer(10),
        TRUNK - shapely.box(0, 400, 600, 480),
        Point(300, 500).buffer(200) - Point(300, 500).buffer(170),
    ],
    ids=["wiggles", "island", "two parts", "ring"],
)
def test_shapes_with_one_head_have_one_top(plane, shape):
    assert tops_of(plane, shape)[:, 1] == pytest.approx([shape.bounds[3]], abs=5)


def test_areas_of_influence_and_rings_agree_with_exact_distances(plane):
    shapes = [TRUNK, Point(480, 300).buffer(70) - Point(480, 300).buffer(25), shapely.box(20, 20, 60, 400)]
    influence = areas_of_influence(plane.footprints(*shapes))
    centres = shapely.points(*plane.grid.centres(*np.indices(plane.grid.shape)))
    exact = np.array(
        [shapely.distance(s.boundary, centres) * np.where(s.contains(centres), -1, 1) for s in shapes]
    )
    clear = np.diff(np.sort(exact, axis=0)[:2], axis=0)[0] > 5
    assert (influence.flow == exact.argmin(axis=0))[clear].all()
    assert np.abs(influence.distance - exact.min(axis=0)).max() < 5


def test_rings_of_a_strip(plane, flow):
    card = evaluate(plane.mask(flow), plane.footprints(flow)).card
    rings = card.counts(card.rings, 0.05)
    assert rings.start.tolist() == [-30, -20, -10, 0, 10, *range(50, 501, 50)]
    assert rings.predicted[:3].tolist() == [2 * 92, 6 * 96 - 2 * 92, 10 * 100 - 6 * 96]
    assert rings.unpredicted[3] * 25 == pytest.approx(flow.buffer(10).area - flow.area, rel=0.01)


def test_nested_touching_repeated_and_empty_flows_share_the_cells_out(plane, flow):
    shapes = (
        flow,
        shapely.box(110, 400, 130, 500),
        shapely.box(150, 300, 160, 800),
        flow,
        shapely.box(1, 1, 2, 2),
    )
    result = evaluate(plane.mask(flow), plane.footprints(*shapes), plane.dem)
    tp, _, fn, _ = result.card.matrices(0.05).T
    assert (tp + fn).tolist() == [920, 80, 200, 0, 0]
    assert np.isnan(result.flow_roc_areas[3:]).all()
