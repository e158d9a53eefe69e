"""A study of models in words, a table and a plot."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hillgate.reports.blocks import (
    Block,
    Cell,
    Mark,
    Quotes,
    Scatter,
    Section,
    Table,
    Tone,
    Verbatim,
)
from hillgate.reports.terminal import some_ids, table_lines
from hillgate.reports.writeup import Writeup
from hillgate.studies.models.figures import ModelFigures, ModelStudy
from hillgate.system.text import dollars, figure, one_line, percent, percent_range, plural

_MOST_CASES = 500
_ENDINGS = {
    "interrupted": "Interrupted, so this is partial. ",
    "budget": "max-calls or max-usd ran out, so this is partial. ",
    None: "",
}
_METHOD = (
    "Pass rates, scores, cost and latency come from first tries, with 95% intervals. A case that "
    "differed was tried again on both sides, and is lost or gained only if that held beyond noise. "
    "A case that passed once on both sides may still fail more often on one."
)


def describe(study: ModelStudy) -> Writeup:
    cases = plural(len(study.current.cases), "case")
    sections = [
        Section("Warnings", list(_warnings(study))),
        Section("Models", [_overview(study), *_changes(study), _METHOD]),
        Section("Quality against cost", list(_plot(study))),
        Section("Cases that differ", list(_case_grid(study))),
        Section("What was lost", list(_answers(study))),
    ]
    subject = f"{cases} of {study.dataset} took {plural(study.agent_calls, 'agent call')}."
    return Writeup("models", _tone(study), _headline(study), subject, sections)


def render_summary(study: ModelStudy, paths: Sequence[Path]) -> str:
    blocks = [
        table_lines(_overview(study)),
        [one_line(line, 600) for line in _changes(study)],
        [f"Warning: {one_line(warning, 600)}" for warning in _warnings(study)],
        [one_line(_headline(study), 600), *(f"  {path}" for path in paths)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _tone(study: ModelStudy) -> Tone:
    if any(model.pass_rate is None for model in study.models):
        return "error"
    is_safe = any(not (m.lost or m.errors or m.noisy or m.passes_less) for m in study.models)
    return "pass" if is_safe and not study.stopped else "review"


def _headline(study: ModelStudy) -> str:
    verdicts = [f"{_label(model)} {_verdict(model, study.current)}." for model in study.models]
    return _ENDINGS[study.stopped] + (" ".join(verdicts) or "No other model was tried.")


def _verdict(model: ModelFigures, current: ModelFigures) -> str:
    if model.pass_rate is None:
        return "answered no case"
    parts = []
    for proved, open_, ids in (
        ("loses", "may lose", model.lost),
        ("gains", "may gain", model.gained),
    ):
        doubtful = len(set(ids) & set(model.unconfirmed))
        counts = {proved: len(ids) - doubtful, open_: doubtful}
        parts += [f"{verb} {plural(count, 'case')}" for verb, count in counts.items() if count]
    parts += ["passes less often across the suite"] * model.passes_less
    parts += [f"has {plural(len(model.errors), 'error')}"] * bool(model.errors)
    has_cost = model.usd is not None and current.usd
    share = f", at {(model.usd or 0) / (current.usd or 1):.0%} of the cost" if has_cost else ""
    if model.lost or model.passes_less:
        return " and ".join(parts) + share
    said = " and ".join(["has no proved loss", *parts])
    return f"{said}{share}, but these tries cannot tell whether it fails some cases more often"


def _label(model: ModelFigures) -> str:
    return f"{model.name} with {model.prompt}" if model.prompt else model.name


def _columns(study: ModelStudy) -> list[tuple[str, ModelFigures]]:
    current = (f"{study.current.name} (current)", study.current)
    return [current, *((_label(model), model) for model in study.models)]


def _overview(study: ModelStudy) -> Table:
    metrics = sorted({name for _, model in _columns(study) for name in model.scores})
    rows: list[list[Cell]] = []
    for label, model in _columns(study):
        is_compared = model is not study.current and model.pass_rate is not None
        lost = Mark(f"{len(model.lost):,}", "fail" if model.lost else "plain")
        latency = model.p95_latency_seconds
        rows.append(
            [
                Verbatim(label),
                _pass_rate(model),
                *(figure(model.scores.get(name)) for name in metrics),
                "n/a" if model.usd is None else dollars(model.usd),
                "n/a" if latency is None else f"{latency:.2f} s",
                *([lost, f"{len(model.gained):,}"] if is_compared else ["", ""]),
            ]
        )
    header = ["Model", "Pass rate", *metrics, "1,000 cases", "p95 latency", "Lost", "Gained"]
    return Table(header, rows)


def _pass_rate(model: ModelFigures) -> str:
    if not model.pass_rate_interval:
        return "n/a"
    return f"{percent(model.pass_rate)} ({percent_range(model.pass_rate_interval)})"


def _changes(study: ModelStudy) -> Iterator[str]:
    for model in study.models:
        lists = {
            "loses": model.lost,
            "gains": model.gained,
            "differed, but the tries cannot tell that from noise, on": model.noisy,
            "ends in an error on": model.errors,
        }
        yield from (
            f"{_label(model)} {verb} {some_ids(ids)}." for verb, ids in lists.items() if ids
        )


def _warnings(study: ModelStudy) -> Iterator[str]:
    yield from study.warnings
    for model in study.models:
        if ids := model.unconfirmed:
            yield (
                f"For {_label(model)}, {plural(len(ids), 'change')} could still be noise: "
                f"{some_ids(ids)}. More max-calls or max-reruns would settle that."
            )
    if errors := study.current.errors:
        yield f"The current model ended in an error, so nothing is compared, on {some_ids(errors)}."
    unpriced = [m.name for _, m in _columns(study) if m.usd is None and m.pass_rate is not None]
    if unpriced:
        names = ", ".join(dict.fromkeys(unpriced))
        yield f"No cost is known for {names}. Set prices, as in --prices MODEL=INPUT/OUTPUT."


def _plot(study: ModelStudy) -> Iterator[Block]:
    models = [(label, model) for label, model in _columns(study) if model.pass_rate is not None]
    is_priced = all(model.usd is not None for _, model in models)
    costs = [(model.usd if is_priced else model.tokens_per_case) or 0 for _, model in models]
    if most := max(costs, default=0):
        yield Scatter(
            "Dollars for 1,000 cases" if is_priced else "Tokens for a case, as prices are missing",
            "Pass rate",
            ("$0", dollars(most)) if is_priced else ("0", f"{most:,.0f}"),
            ("0%", "100%"),
            [
                (label, cost / most, model.pass_rate or 0)
                for (label, model), cost in zip(models, costs, strict=True)
            ],
        )


def _case_grid(study: ModelStudy) -> Iterator[Block]:
    current = study.current.cases
    moved = [
        id
        for id in current
        if any(m.cases.get(id, current[id]) != current[id] for m in study.models)
    ]
    ruled = [id for model in study.models for id in (*model.lost, *model.gained)]
    ids = list(dict.fromkeys([*ruled, *moved]))
    if ids:
        columns = _columns(study)
        rows = [[Verbatim(id), *(_outcome(m, id) for _, m in columns)] for id in ids[:_MOST_CASES]]
        yield Table(["Case", *(label for label, _ in columns)], rows)
    if len(ids) > _MOST_CASES:
        yield f"models.json has {plural(len(ids) - _MOST_CASES, 'more case')}."


def _outcome(model: ModelFigures, id: str) -> Cell:
    if id not in model.cases:
        return "not run"
    case = model.cases[id]
    scores = "".join(f", {figure(case.scores[name])}" for name in sorted(case.scores))
    doubt = "?" * (id in model.unconfirmed)
    if id in model.lost:
        return Mark(f"lost{doubt}{scores}", "fail")
    if id in model.gained:
        return Mark(f"gained{doubt}{scores}", "pass")
    return case.status + scores


def _answers(study: ModelStudy) -> Iterator[Block]:
    for one in study.contrasts:
        yield f"{one.case}: {one.reason}"
        yield Quotes({"The current model": one.before, one.model: one.after})
