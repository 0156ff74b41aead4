"""The `runout` commands."""
