"""Turns an agent's replies into checks."""
