"""Groups the failures of a run by their likely cause."""
