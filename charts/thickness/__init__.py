"""Panels of the `thickness` commands."""
