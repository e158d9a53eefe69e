"""Helpers that know nothing of evals: text, files, limits, patterns and option values."""
