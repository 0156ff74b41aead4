"""Scoring a runout map against mapped footprints (doi:10.1007/s10346-023-02162-z)."""
