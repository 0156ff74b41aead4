"""How an ensemble's maps are to be read, wherever they are shown."""

CONDITION = "Frequencies are conditional on the sources failing: they are not annual probabilities."
FREQUENCY_BREAKS = (0.05, 0.25, 0.5, 0.75)
DEPTH_BREAKS = (0.5, 1.0, 2.0, 4.0)
THICKNESS_BREAKS = (0.01, 0.05, 0.2, 0.5, 1.0)
CHANGE = 0.05
"""The least difference of frequency that a scenario counts as one."""
