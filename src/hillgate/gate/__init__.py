"""Comparison, history, statistics and the gate. Nothing here does I/O."""
