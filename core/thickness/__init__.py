"""Thickness of loose cover: predictors, models, validation and maps."""
