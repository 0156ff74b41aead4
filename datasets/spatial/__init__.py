"""Rasters, vectors and their coordinate reference systems."""
