"""The jobs that the CLI and the Action share: generate, grade, compare, confirm, gate."""

from hillgate.pipeline.combine import compare, merge
from hillgate.pipeline.context import Baseline, Context, Outcome, stop_on_signals
from hillgate.pipeline.evaluation import evaluate, run
from hillgate.pipeline.generate import generate
from hillgate.pipeline.grade import grade

__all__ = [
    "Baseline",
    "Context",
    "Outcome",
    "compare",
    "evaluate",
    "generate",
    "grade",
    "merge",
    "run",
    "stop_on_signals",
]
