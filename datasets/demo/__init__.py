"""The synthetic project that `lapilli demo` makes."""
