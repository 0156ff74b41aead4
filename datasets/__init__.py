"""Files: readers, writers, the project, run folders, the demo and public data."""
