"""How runout results are shown."""
