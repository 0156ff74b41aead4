"""The DFP-style debris-flow model, its ensembles and its calibration."""
