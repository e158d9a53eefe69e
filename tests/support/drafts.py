"""Cases and drafts that are written out by hand, for testing one decision at a time."""

from hillgate.gate.draft import Draft
from hillgate.results import BaseSide, CaseResult, Control, Fingerprint, History, Sampling, Source
from hillgate.results.model import Case, MetricDefinition, Trace, Trial, Turn

STATUSES = {"P": "pass", "F": "fail", "E": "error"}


def tries(letters):
    return [Trial(STATUSES[letter], Trace()) for letter in letters]


def scored(scores):
    return [Trial("pass", Trace(), scores={"quality": score}) for score in scores]


def result(trials, control=(), history=None, *, id="a", checks="", critical=False, **fields):
    """`history` is the base's. A string stands for its outcomes."""
    history = History(history) if isinstance(history, str) else history
    last = {metric: scores[-1] for metric, scores in history.scores.items()} if history else {}
    return CaseResult(
        id,
        trials[0].status,
        None,
        trials[0].scores,
        Case(id, (Turn("Ask"),), critical=critical),
        Fingerprint("", checks),
        list(trials),
        base=history and BaseSide("pass", history, last),
        control=list(control),
        **fields,
    )


def draft(cases=(), *, flaws=(), role="pull_request", exhausted=False, **fields):
    """With a control, unless `flaws` is None. The metric `quality` ranges from 0 to 100."""
    return Draft(
        Source("", "", "", "", len(cases), "scripted", role),
        list(cases),
        sampling=Sampling(rerun_budget=400, exhausted=exhausted),
        definitions={"quality": MetricDefinition("", range=(0, 100))},
        control=None if flaws is None else Control("main", True, flaws),
        **fields,
    )
