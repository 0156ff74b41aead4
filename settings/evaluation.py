"""Settings of `runout evaluate`."""

from typing import Annotated

from pydantic import Field

from lapilli.settings.base import Input, Settings


class RunoutEvaluate(Settings):
    """Score a runout map against mapped footprints."""

    prediction: Annotated[str, Input("raster", "run")] = Field(description="The map to score.")
