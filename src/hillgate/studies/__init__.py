"""Commands that ask whether the evals are any good: audit, calibrate and models."""
