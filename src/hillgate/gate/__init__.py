"""Tries and history in, findings out, with no I/O. benchmarks/README.md derives the test."""
