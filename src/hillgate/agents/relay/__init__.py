"""Stands between an agent and its model, to read the calls and to answer them from a recording."""
