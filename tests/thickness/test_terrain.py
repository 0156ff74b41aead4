import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lapilli.core.grid import Grid, Raster
from lapilli.core.terrain import surface
from lapilli.core.terrain.drainage import OUTLET, drain
from lapilli.core.terrain.layers import LAYERS, Terrain
from lapilli.core.terrain.surface import FLAT, Surface
from lapilli.core.thickness import empirical, spectral
from lapilli.datasets.thickness import terrain


def raster(heights):
    return Raster(np.array(heights, np.float32), Grid(*np.shape(heights), step_x=10, step_y=10))


def test_slope_and_aspect_are_gdaldems():
    heights = [
        [112, 118, 121, 119, 110],
        [105, 113, 120, 117, 108],
        [101, 104, 111, 114, 109],
        [97, 99, 102, 108, 111],
        [98, 95, 96, 101, 107],
    ]
    slope = [[40.899, 28.47, 28.004], [40.031, 40.199, 22.864], [26.708, 37.833, 32.402]]
    aspect = [[225.0, 205.974, 119.578], [216.529, 209.219, 168.024], [206.565, 213.179, 212.125]]
    ground = Surface(np.array(heights, float), 10, 10)
    np.testing.assert_allclose(ground.slope[1:-1, 1:-1], slope, atol=1e-3)
    np.testing.assert_allclose(ground.aspect[1:-1, 1:-1], aspect, atol=1e-3)


@given(st.floats(-2, 2), st.floats(0.01, 2))
def test_a_plane_keeps_its_slope_at_edges_voids_and_on_oblong_cells(east, north):
    rows, columns = np.indices((7, 7))
    heights = east * columns * 5 - north * rows * 20.0
    heights[3, 3] = np.nan
    slope = Surface(heights, 5, 20).slope
    assert np.array_equal(np.isnan(slope), np.isnan(heights))
    np.testing.assert_allclose(slope[~np.isnan(slope)], np.degrees(np.arctan(np.hypot(east, north))))


def test_level_ground_has_no_aspect():
    assert (Surface(np.ones((3, 3)), 1, 1).aspect == FLAT).all()


def test_curvatures_of_a_dome_have_arcgis_signs_and_scale():
    y, x = np.indices((9, 9)) * 2.0 - 8
    dome = Surface(-0.01 * (x**2 + y**2), 2, 2)
    found = [layer[2, 5] for layer in (dome.plan_curvature, dome.profile_curvature, dome.curvature)]
    assert found == pytest.approx([2, -2, 4])
    assert dome.relief(2)[4, 4] > 0


def test_flow_gathers_in_a_valley_and_crosses_a_pit():
    heights = [[30, 20, 30], [29, 5, 29], [28, 18, 28], [27, 17, 27], [26, 16, 26]]
    drainage = drain(raster(heights))
    assert drainage.accumulation[:, 1].tolist() == [2, 5, 8, 11, 14]
    assert drainage.direction[2].tolist() == [2, 4, 6]


@given(st.integers(0, 1000))
def test_every_cell_drains_to_an_edge_or_a_void_and_none_through_one(seed):
    heights = np.random.default_rng(seed).integers(0, 6, (12, 12)).astype(float)
    heights[:, 6] = np.nan
    drainage = drain(raster(heights))
    outlets = (drainage.direction == OUTLET) & ~np.isnan(heights)
    assert not outlets[1:-1, [1, 2, 3, 4, 8, 9, 10]].any()
    assert (drainage.accumulation + 1)[:, :6][outlets[:, :6]].sum() == 72
    assert not drainage.accumulation[:, 6].any()


def test_tiles_leave_no_seam_and_points_off_the_data_get_no_value(hill):
    rows, columns = np.indices(hill.grid.shape).reshape(2, -1)
    land = Terrain(hill, drain(hill))
    layers = land.at(*hill.grid.centres(rows, columns), LAYERS)
    whole = Surface(hill.values.astype(float), 10, 10)
    np.testing.assert_allclose(layers["relief_large"], whole.relief(27).ravel(), atol=1e-4)
    np.testing.assert_allclose(layers["broad_slope"], whole.smoothed(9).slope.ravel(), atol=1e-4)
    assert np.isnan([*land.at(*hill.grid.centres([-1, 72], [5, 25]), LAYERS).values()]).all()


def test_drainage_is_routed_once_per_dem(hill, monkeypatch):
    first = terrain.drainage_of(hill)
    monkeypatch.setattr(terrain, "drain", lambda dem: "routed again")
    assert np.array_equal(terrain.drainage_of(hill).accumulation, first.accumulation)
    monkeypatch.setattr(terrain, "drain", drain)
    turned = terrain.drainage_of(Raster(hill.values[::-1], hill.grid))
    assert not np.array_equal(turned.accumulation, first.accumulation)


def test_spectral_indices_by_hand():
    blue, green, red, nir = np.array([[0.05], [0.08], [0.1], [0.5]])
    assert spectral.ndvi(red, nir) == pytest.approx(2 / 3)
    assert spectral.msavi2(red, nir) == pytest.approx(1 - np.sqrt(0.2))
    assert spectral.tgsi(blue, green, red) == pytest.approx(5 / 23)
    assert np.isnan(spectral.nci(np.zeros(1), np.zeros(1)))


def test_sept_is_the_same_in_any_unit():
    assert empirical.sept(np.array([4.0]), np.array([45.0]), 100) == pytest.approx(0.2)


def test_the_authors_columns_are_reproduced(campania):
    flow, slope, z0 = (campania[name].to_numpy() for name in ("FlowAcc", "Slope", "ThickIso"))
    np.testing.assert_allclose(surface.wetness_index(flow, slope), campania.TWI, atol=2e-3)
    np.testing.assert_allclose(surface.stream_power_index(flow, slope), campania.lnSPI, atol=2e-3)
    np.testing.assert_allclose(surface.sediment_transport_index(flow, slope), campania.STI, 2e-3, 1e-4)
    ours = empirical.sapt(z0, slope), empirical.sept(z0, slope), empirical.gpt(z0, slope, campania.ProfCurv)
    for values, name, share in zip(ours, ("SAPT", "SEPT", "GPT"), (0.8, 0.58, 0.6), strict=True):
        assert np.isclose(values, campania[f"{name}_model"], rtol=0.002).mean() > share
