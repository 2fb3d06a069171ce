"""Compares the fences, waits and gaps of two compilers, for every ordered pair of memory operations."""
