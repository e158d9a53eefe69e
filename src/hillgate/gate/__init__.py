"""Tries and history in, findings out. Nothing here does I/O. docs/noise.md has the method."""
