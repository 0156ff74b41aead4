"""The commands: each reads its inputs, calls the core, stores the result and prints it."""
