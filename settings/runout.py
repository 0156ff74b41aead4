"""Settings of the `runout` commands."""

from typing import Annotated

from pydantic import Field

from lapilli.settings.base import Input, Settings
from lapilli.settings.evaluation import RunoutEvaluate

__all__ = ["RunoutCalibrate", "RunoutEvaluate", "RunoutRun"]


class RunoutRun(Settings):
    """Simulate an ensemble of debris flows."""

    dem: Annotated[str, Input("raster")] = Field(description="Elevations.")


class RunoutCalibrate(RunoutRun):
    """Fit the model's parameters to mapped footprints."""
