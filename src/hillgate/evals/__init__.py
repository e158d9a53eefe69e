"""Reading cases and grading answers."""
