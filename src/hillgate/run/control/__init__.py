"""Fetches the base's code, sets up its agent, and finds out whether that is isolated."""
