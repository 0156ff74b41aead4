"""Which datasets and runs suit which settings."""

KIND_OF_FIELD = {
    "dem": "dem",
    "sources": "sources",
    "footprints": "footprints",
    "assets": "assets",
    "points": "survey",
    "z0": "isopachs",
    "series": "series",
    "eruptions": "eruptions",
}
RUNS_OF_FIELD: dict[str, dict[str, tuple[str, ...]]] = {
    "runout evaluate": {"prediction": ("runout run", "runout calibrate")},
    "runout run": {
        "base": ("runout run", "runout calibrate"),
        "params": ("runout calibrate",),
        "cover": ("thickness train", "thickness predict"),
    },
    "runout calibrate": {"params": ("runout calibrate",), "cover": ("thickness train", "thickness predict")},
    "thickness train": {"tuning": ("thickness tune",)},
    "thickness predict": {"run": ("thickness train",)},
    "eruption forecast": {"run": ("eruption train", "eruption tune")},
}
"""The commands whose runs suit a setting."""
BROUGHT_BY_RUN = {"runout evaluate": {"dem"}, "thickness predict": {"z0"}}
DESCRIBING = {
    "points": ("target", "unit", "x", "y", "crs", "lower_bound", "upper_bound", "vent"),
    "dem": ("height_unit",),
    "cover": ("cover_unit",),
    "fall": ("fall_unit",),
}
"""Settings that say how one file is to be read, and would be wrong for the next."""
