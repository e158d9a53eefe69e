"""Stored runs: our own, and those that other tools wrote."""

from hillgate.storage.runs import (
    encode_run,
    load_baseline,
    load_run,
    parse_run,
    read_bounded,
    require_baseline,
    require_finished,
    results_file,
    run_chunks,
)

__all__ = [
    "encode_run",
    "load_baseline",
    "load_run",
    "parse_run",
    "read_bounded",
    "require_baseline",
    "require_finished",
    "results_file",
    "run_chunks",
]
