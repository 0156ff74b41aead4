"""Eruption forecasters of format 1, trained on a synthetic volcano. Never edit the sample."""

import shutil
from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.parametrize("model", ["auto", "trees", "kcm"])
def test_a_forecaster_is_shown_and_forecasts_as_it_did(lapilli, tmp_path, model):
    shutil.copytree(Path(__file__).with_name("eruption"), tmp_path, dirs_exist_ok=True)
    assert "Persistence" in lapilli("runs", "show", model).out
    files = "series.csv", "--eruptions", "eruptions.csv"
    assert lapilli("eruption", "forecast", model, *files, "--out", "now").code == 0
    then, now = pd.read_csv(f"{model}.csv"), pd.read_csv("now/forecast.csv")
    pd.testing.assert_frame_equal(now[then.columns][: len(then)], then, rtol=1e-6)
