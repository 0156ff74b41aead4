"""The public cases, and fetching them."""
