"""One pydantic model per command, which gives its flags, its form and its run record."""
