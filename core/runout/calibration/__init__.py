"""Fitting the parameters to mapped flows."""
