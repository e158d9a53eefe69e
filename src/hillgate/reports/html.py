"""report.html: one self-contained page for exploring a run.

The template draws what describes the whole run. The cases travel as JSON, and the page's script
draws only those in view.
"""

import base64
import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from hillgate.reports import notices, overview, tables, wording
from hillgate.reports.description import describe
from hillgate.reports.page_budget import Packed, pack
from hillgate.reports.page_cases import view
from hillgate.reports.plots import trend_plots
from hillgate.reports.terminal import some_ids
from hillgate.results import Run
from hillgate.system import text

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("dom.js", "diff.js", "detail.js", "search.js", "address.js", "cases.js", "trend.js")
# The template makes several copies of each block, so one of long cases must stay small.
_CASES_PER_BLOCK = 50
# The page lists this many. The others can still be chosen in the filters.
_THEMES_LISTED = _TAGS_LISTED = 50
_IDS_LISTED = 8


def html_chunks(run: Run) -> Iterator[bytes]:
    """The page in pieces, so that a large one is never whole in memory."""
    script = "".join(map(read_asset, _SCRIPTS))
    packed = _packed(run)
    pieces = template("report.html").generate(
        run=run,
        described=describe(run),
        tiles=_tiles(run),
        regressed=_regressed_by_theme(run),
        routine=list(notices.routine(run)),
        scores=tables.metrics(run),
        routes=[[name, *rest[4:]] for name, *rest in tables.routes(run)],
        tags=tables.tags(run)[: _TAGS_LISTED + 1],
        costs=tables.costs(run),
        without_baseline=overview.without_baseline(run),
        facts=_facts(run),
        plots=trend_plots(overview.trend(run)),
        blocks=_blocks(packed.cases),
        cut=packed.cut,
        style=read_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return (piece.encode(errors="replace") for piece in pieces)


def read_asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _count(number: int) -> str:
    return f"{number:,}"


def _tiles(run: Run) -> list[tuple[str, str, str, int]]:
    """Each count, with the filter and value that list its cases."""
    totals, changes = run.totals, Counter(map(wording.change, run.cases))
    tiles = [
        ("status", "pass", "passed", totals.passed),
        ("status", "fail", "failed", totals.failed),
        ("status", "error", "errored", totals.errors),
        ("status", "skip", "skipped", totals.skipped),
    ]
    tiles += [("status", "watched", "watched", totals.watched)] * bool(totals.watched)
    moves = ["regressed", "flaky", "fixed"] if run.comparison or run.control else ["flaky"]
    moves += ["drifted"] * bool(changes["drifted"])
    return tiles + [("change", move, move, changes[move]) for move in moves]


def _regressed_by_theme(run: Run) -> list[int]:
    regressed = {case.id for case in run.cases if case.change == "regressed"}
    return [len(regressed.intersection(theme.cases)) for theme in run.themes[:_THEMES_LISTED]]


def _facts(run: Run) -> list[tuple[str, str]]:
    source = run.source
    facts = {
        "Started": f"{source.created_at[:10]} {source.created_at[11:16]} UTC",
        "Commit": " on ".join(filter(None, (source.commit, source.branch))),
        "Dataset": ", version ".join(filter(None, (source.dataset, source.dataset_version))),
        "Selection": source.selection,
        "Agent": source.agent or "precomputed answers",
        "Judge": ", ".join(overview.judge_models(run)),
        "Control": run.control and run.control.source,
        "Removed cases": run.comparison and some_ids(run.comparison.removed, _IDS_LISTED),
        "hillgate": source.tool_version,
    }
    return [(label, str(value)) for label, value in facts.items() if value]


def _packed(run: Run) -> Packed:
    themes = {case: index for index, theme in enumerate(run.themes) for case in theme.cases}
    views = (view(case, run, themes.get(case.id)) for case in wording.worst_first(run.cases))
    return pack(views, len(run.cases))


def _blocks(cases: Sequence[bytes]) -> Iterator[str]:
    for start in range(0, len(cases), _CASES_PER_BLOCK):
        yield f"[{b','.join(cases[start : start + _CASES_PER_BLOCK]).decode()}]"


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=text.percent,
        plural=text.plural,
        printable=text.printable,
        number=_count,
        some=functools.partial(some_ids, most=_IDS_LISTED),
    )
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return environment.get_template(name)
