import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyflwdir.dem import fill_depressions
from scipy import ndimage

from lapilli.core.terrain.depressions import fill_pits


@given(st.integers(0, 10**6))
def test_levels_agree_with_pyflwdir_and_every_cell_drains(seed):
    heights = np.random.default_rng(seed).integers(0, 30, (17, 23)).astype(np.float32)
    padded = fill_pits(heights, 1, 1, 1000)
    filled = padded[1:-1, 1:-1]
    assert filled == pytest.approx(fill_depressions(heights)[0], abs=0.1)
    ring = np.ones((3, 3), bool)
    ring[1, 1] = False
    assert (ndimage.minimum_filter(np.nan_to_num(padded, nan=-1), footprint=ring)[1:-1, 1:-1] < filled).all()


def test_a_crater_stays_a_crater_and_a_void_is_an_outlet():
    crater = (np.hypot(*np.mgrid[-20:21, -20:21]) * 5).astype(np.float32)
    assert fill_pits(crater, 10, 10, 10)[21, 21] == 10
    crater[20, 20] = np.nan
    np.testing.assert_array_equal(fill_pits(crater, 10, 10, 10)[1:-1, 1:-1], crater)
