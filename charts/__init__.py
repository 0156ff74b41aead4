"""Rich renderables that the command line and the TUI both draw."""
