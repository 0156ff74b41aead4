"""The `thickness` commands."""
