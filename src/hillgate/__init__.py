"""Catch AI-agent regressions in pull requests."""

import importlib
from typing import TYPE_CHECKING, Any

from hillgate.system.errors import HillgateError

if TYPE_CHECKING:
    from hillgate.cli.api import evaluate, load_results
    from hillgate.results import Run

__version__ = "1.0.0"
__all__ = ["HillgateError", "Run", "__version__", "evaluate", "load_results"]


def __getattr__(name: str) -> Any:
    # The command line imports this package too, and must not load the pipeline to print its help.
    if name in __all__:
        return getattr(importlib.import_module("hillgate.cli.api"), name)
    raise AttributeError(f"module 'hillgate' has no attribute '{name}'")
