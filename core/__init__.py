"""The science, on arrays and frames. Nothing here reads a file or prints."""
