"""Monitoring records, lists of eruptions, and stored forecasters."""
