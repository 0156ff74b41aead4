"""A first look at a user's file: its kind, its roles and its problems."""
