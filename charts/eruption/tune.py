"""A tuned forecaster is shown as a trained one is, with its candidates."""

from lapilli.charts.eruption.train import panels

__all__ = ["panels"]
