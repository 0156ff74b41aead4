"""Run folders, and the inputs that they record."""
