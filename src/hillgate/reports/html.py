"""report.html: one self-contained page for exploring a run.

The template draws what describes the whole run. The cases travel as JSON, and the page's script
draws only those in view.
"""

import base64
import functools
import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import jinja2
from msgspec.structs import replace

from hillgate.reports import bill, notices, overview, tables, wording
from hillgate.reports.description import Description
from hillgate.reports.page_budget import PageBudget
from hillgate.reports.page_cases import CHANGED, UNGUARDED, views
from hillgate.reports.plots import trend_plots
from hillgate.reports.terminal import some_ids
from hillgate.results import Run, Theme
from hillgate.system import text

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = ("dom", "address", "diff", "detail", "search", "filters", "cases", "trend")
# The template makes several copies of each block, so one of long cases must stay small.
_CASES_PER_BLOCK = 50
_IDS_LISTED = 8


def html_chunks(described: Description, stderr: Mapping[str, str] | None = None) -> Iterator[bytes]:
    """The page in pieces, so that a large one is never whole in memory."""
    run = described.run
    # The Action uploads the page, so it holds no stderr. A callable's is only its traceback.
    tracebacks = stderr if run.source.agent_is_callable else None
    budget = PageBudget(len(run.cases))
    cases = map(budget.pack, views(run, wording.worst_first(run.cases), tracebacks))
    themes, examples = list(_themes(run)), described.example_ids
    pieces = template("report.html").generate(
        run=run,
        described=described,
        case_ids={case.id for case in run.cases},
        tiles=_tiles(run),
        themes=themes,
        theme_of={id: theme for theme in themes for id in examples.intersection(theme.cases)},
        other_themes=[theme for theme in themes if examples.isdisjoint(theme.cases)],
        routine=list(notices.routine(run)),
        scores=tables.metrics(run),
        rules=tables.rules(run),
        routes=tables.routes(run),
        tags=tables.tags(run),
        costs=tables.costs(run),
        without_baseline=overview.without_baseline(run),
        bill=bill.sentence(run.cost),
        facts=_facts(run),
        plots=trend_plots(overview.trend(run)),
        blocks=_blocks(cases),
        budget=budget,
        style=read_asset("report.css"),
        script="".join(read_asset(f"{name}.js") for name in _SCRIPTS),
    )
    return (piece.encode(errors="replace") for piece in pieces)


def read_asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _sha256(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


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
    tiles += [("change", move, move, changes[move]) for move in moves]
    marks = {
        CHANGED: sum(bool(case.differences) for case in run.cases),
        UNGUARDED: len(run.sight.unguarded) if run.sight else 0,
    }
    return tiles + [("mark", mark, mark, count) for mark, count in marks.items() if count]


def _themes(run: Run) -> Iterator[Theme]:
    """A link names its theme, so no two have one name."""
    seen = Counter[str]()
    for theme in run.themes:
        seen[theme.name] += 1
        yield replace(theme, name=theme.name + f" ({seen[theme.name]})" * (seen[theme.name] > 1))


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


def _blocks(cases: Iterator[bytes]) -> Iterator[str]:
    while block := b",".join(islice(cases, _CASES_PER_BLOCK)):
        yield f"[{block.decode()}]"


@functools.cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Each template is drawn once, so folding its constants costs more than it saves.
        optimized=False,
    )
    environment.filters.update(
        percent=text.percent,
        percent_range=text.percent_range,
        plural=text.plural,
        printable=text.printable,
        number=_count,
        one_line=text.one_line,
        sha256=_sha256,
    )
    environment.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return environment.get_template(name)
