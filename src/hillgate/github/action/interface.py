"""The Action's inputs and outputs. scripts/generate.py writes the manifests from these."""

import difflib
from collections.abc import Mapping

from hillgate.run.options import OPTIONS
from hillgate.system.errors import HillgateError

INPUTS = {name: option for name, option in OPTIONS.items() if option.where != "cli"}
OUTPUTS = {
    "verdict": "pass, review or fail; error if the step could give none. Empty in a shard.",
    "total": "The number of cases.",
    "passed": "The number of cases that passed.",
    "failed": "The number of cases that failed.",
    "errors": "The number of cases that ended in an error.",
    "regressions": "The number of cases that got worse than on the base.",
    "drifted": "The number of cases that fell, but that fail on the control too.",
    "differences": "The number of cases whose behaviour differs from the base's.",
    "pass-rate": "The pass rate, from 0 to 1. Empty if no case ran.",
    "results-path": "results.json, relative to the workspace.",
    "junit-path": "junit.xml, relative to the workspace.",
    "report-path": "report.md, relative to the workspace. This copy holds the agent's stderr.",
}

# The outputs that are 0 when no case ran.
COUNTS = OUTPUTS.keys() - {"verdict", "pass-rate", "results-path", "junit-path", "report-path"}


def read_inputs(environ: Mapping[str, str]) -> dict[str, str]:
    """What was given, by input name. The runner upper-cases names and keeps their hyphens."""
    return {
        variable.removeprefix("INPUT_").lower().replace("_", "-"): value
        for variable, value in environ.items()
        if variable.startswith("INPUT_") and value.strip()
    }


def refuse_misspelt(given: Mapping[str, str]) -> None:
    """The runner only warns of an unknown input, and a misspelt limit would pass everything.

    A job may have INPUT_ variables of its own, so only near misses of long names count.
    """
    long_names = [name for name in INPUTS if "-" in name]
    for name in given.keys() - INPUTS.keys():
        if close := difflib.get_close_matches(name, long_names, n=1, cutoff=0.85):
            raise HillgateError(f"'{name}' is not an input. Did you mean '{close[0]}'?")
