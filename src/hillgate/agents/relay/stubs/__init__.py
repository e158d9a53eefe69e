"""Answers a tool call in the relay, or plants text in a real tool's result."""
