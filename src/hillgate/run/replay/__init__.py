"""Replay: a step before the gate, which settles a case or hands on its tries."""
