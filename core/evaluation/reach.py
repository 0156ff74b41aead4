"""How far a prediction runs along each flow's track, to compare with how far the flow ran."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lapilli.core.evaluation.footprints import Cells, Footprints
from lapilli.core.evaluation.influence import Influence
from lapilli.core.evaluation.tracks import Track
from lapilli.core.grid import Floats, Grid

# Only beside this last share of a track can a cell be past the toe, and not merely beside a bend.
_TOE_SHARE = 0.25


def runout_errors(
    predicted: NDArray[np.bool_],
    scored: NDArray[np.bool_],
    footprints: Footprints,
    influence: Influence,
    tracks: Sequence[Track | None],
) -> Floats:
    """Predicted less observed runout length, in metres; NaN where a flow's toe is not known or not scored.

    Only patches of the prediction that touch the footprint count, so a stray speck is no long runout.
    """
    errors = np.full(len(footprints), np.nan)
    patch = ndimage.label(predicted, np.ones((3, 3)))[0].ravel()
    spilled = np.flatnonzero(predicted & ~footprints.observed)
    spilled = spilled[np.argsort(influence.nearest.ravel()[spilled], kind="stable")]
    nearest = influence.nearest.ravel()[spilled].astype(np.int64)
    for index, (cells, track) in enumerate(zip(footprints.cells, tracks, strict=True)):
        if track is None or not track.oriented or index in footprints.cut:
            continue
        if not scored.flat[cells[track.stations.argmax()]]:
            continue
        hit = patch[cells] > 0
        if not hit.any():
            errors[index] = -track.length
            continue
        beside, places = _matches(cells, nearest)
        joined = np.isin(patch[spilled[places]], patch[cells[hit]])
        beside, outside = beside[joined], spilled[places[joined]]
        offsets = _offsets(cells[beside], outside, footprints.grid)
        reach = max(track.stations[hit].max(), _reach_outside(track, track.stations[beside], offsets))
        errors[index] = reach - track.stations.max()
    return errors


def _matches(wanted: Cells, among: Cells) -> tuple[Cells, Cells]:
    """The places of all equal pairs in two sorted arrays."""
    first, end = np.searchsorted(among, [wanted, wanted + 1])
    counts = end - first
    return np.repeat(np.arange(wanted.size), counts), np.arange(counts.sum()) + np.repeat(
        end - counts.cumsum(), counts
    )


def _offsets(origins: Cells, cells: Cells, grid: Grid) -> Floats:
    rows, columns = np.subtract(np.divmod(cells, grid.columns), np.divmod(origins, grid.columns))
    return np.column_stack([columns * grid.cell_width, rows * grid.cell_height])


def _reach_outside(track: Track, stations: NDArray[np.float32], offsets: Floats) -> float:
    """Cells beside a footprint are as far as their nearest in it. Past the toe, the track goes on their way."""
    near_toe = stations >= (1 - _TOE_SHARE) * track.stations.max()
    past = near_toe & (stations + offsets @ track.toe_heading > track.stations.max() + 1e-3)
    if not past.any():
        return float(stations.max(initial=0))
    onward = offsets[past].mean(axis=0)
    return float(max(stations.max(), (stations[past] + offsets[past] @ onward / np.hypot(*onward)).max()))
