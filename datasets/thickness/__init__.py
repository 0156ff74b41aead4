"""Surveys, the files that their predictors come from, and stored thickness models."""
