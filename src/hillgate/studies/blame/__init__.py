"""Finds the hunks of a change that caused its regressions, and proves it."""
