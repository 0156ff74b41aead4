"""Mapped flows, and the stored scores of a map against them."""
