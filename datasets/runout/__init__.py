"""The inputs and results of the runout model."""
