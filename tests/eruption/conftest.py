import numpy as np
import pandas as pd
import pytest

from lapilli.core.eruption.alignment import Readings, align
from lapilli.core.eruption.record import State

FIRST = np.datetime64("2020-01-01")


def _volcano(days, seed, driver="swarms", rest=25):
    """Synthetic columns and states. Onsets follow `swarms`, a `clock`, or `nothing`."""
    random = np.random.default_rng(seed)
    erupting = []
    while len(erupting) < days:
        length = (
            max(3, int(random.normal(rest, rest / 6))) if driver == "clock" else random.geometric(1 / rest)
        )
        erupting += [False] * length + [True] * random.geometric(1 / 5)
    erupting = np.array(erupting[:days])
    coming = np.r_[erupting[1:] & ~erupting[:-1], False]
    columns = {
        "quakes": random.poisson(3 + 12 * coming * (driver == "swarms")).astype(float),
        "tilt": random.normal(size=days).cumsum().round(3),
        "gas": random.lognormal(size=days).round(3),
    }
    return columns, erupting


@pytest.fixture(scope="session")
def volcano():
    return _volcano


@pytest.fixture(scope="session")
def record():
    def make(columns, erupting):
        times = (FIRST + np.arange(len(erupting))).astype("datetime64[s]")
        readings = [Readings(name, times[np.isfinite(v)], v[np.isfinite(v)]) for name, v in columns.items()]
        return align(readings), State(erupting)

    return make


@pytest.fixture(scope="session")
def write_files():
    def write(folder, columns, erupting, days=None):
        """`series.csv` for the first days, and `eruptions.csv` for all, as arguments of a command."""
        folder.mkdir(exist_ok=True)
        dates = (FIRST + np.arange(len(erupting))).astype(str)
        pd.DataFrame({"date": dates, **columns})[:days].to_csv(folder / "series.csv", index=False)
        edges = np.diff(np.r_[0, erupting, 0])
        ends = [dates[day - 1] if day < len(dates) else "" for day in np.flatnonzero(edges < 0)]
        pd.DataFrame({"start": dates[edges[:-1] > 0], "end": ends}).to_csv(
            folder / "eruptions.csv", index=False
        )
        return folder / "series.csv", "--eruptions", folder / "eruptions.csv"

    return write
