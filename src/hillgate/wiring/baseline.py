"""The baseline that the settings name."""

from pathlib import Path

from hillgate.options import Settings
from hillgate.outputs import last_results, output_paths
from hillgate.pipeline import Baseline
from hillgate.storage import load_baseline, results_file


def inputs_of(settings: Settings) -> list[str | None]:
    """The files that a run reads, and so must not replace."""
    return [settings.baseline.baseline, settings.dataset.dataset, settings.config]


def load_given_baseline(settings: Settings) -> Baseline:
    if not settings.baseline.baseline:
        return Baseline()
    path = results_file(Path(settings.baseline.baseline))
    if path.resolve() == output_paths(settings.output).results.resolve():
        path = last_results(settings.output)
    return Baseline(load_baseline(path))
