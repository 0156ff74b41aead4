"""Eruption forecasts: K-CM, its simpler rivals, and scores from days that no model had seen."""
