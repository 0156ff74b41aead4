"""What a DEM tells about the ground."""
