"""Processes, HTTP, files, text and redaction. Nothing here knows of evals."""
