"""The results of the `eruption` commands, as panels."""
