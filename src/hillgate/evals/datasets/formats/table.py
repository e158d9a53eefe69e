"""CSV, TSV and sheets, with a case on each row, and plain text, with a prompt on each line."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec.structs import replace

from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault, snake_case
from hillgate.evals.datasets.formats.native import meant_field, slip_problem
from hillgate.evals.datasets.formats.rows import column_name, imply_checks
from hillgate.evals.datasets.grid import Row, find_header, read_grid
from hillgate.evals.datasets.promptfoo import cells as promptfoo
from hillgate.evals.datasets.source import PROMPT_NAMES, Format, NoHeader, OpenedFile
from hillgate.evals.datasets.template import fill, variables
from hillgate.system.documents.workbooks import is_workbook
from hillgate.system.errors import HillgateError

_FIELDS = (
    "id",
    "expected",
    "actual",
    "tags",
    "critical",
    "expected_route",
    "side_effect_risk",
    "known_failure",
    "workspace",
    "repeats",
    "min_passes",
)
_NATIVE_ONLY = ("stubs", "assertions", "messages", "turns")
_TOO_WIDE = "the row has more cells than the header. Quote a cell that holds the separator."


def as_entries(source: OpenedFile, is_header: Callable[[list[str]], bool]) -> OpenedFile:
    """A table with its rows as entries, if it has such a header. Any other file as it is."""

    def is_theirs(cells: list[str]) -> bool:
        return is_header([_plain(cell) for cell in cells])

    # Ordinary headers count too, so that a data row is never mistaken for this tool's header.
    def fit(cells: list[str]) -> int:
        return len(cells) + 1 if is_theirs(cells) or _header_fit([], cells) else 0

    found = find_header(source.text, source.name, fit) if source.syntax == "table" else None
    if not (
        found and is_theirs(found[1].cells) and (grid := read_grid(source.text, source.name, fit))
    ):
        return source
    header = list(map(_plain, grid.header.cells))
    for row in grid.rows:
        if any(row.cells[len(header) :]):
            raise HillgateError(f"{source.name}:{row.line}: {_TOO_WIDE}")
    entries = [
        {k: v or None for k, v in zip(header, r.cells, strict=False) if k} for r in grid.rows
    ]
    return replace(source, entries=entries, lines=[row.line for row in grid.rows])


def _plain(heading: str) -> str:
    return snake_case(heading[:100].rstrip("?: "))


def _read(source: OpenedFile) -> DatasetFile:
    name, template = source.name, source.prompt_template
    wanted = variables(template or "")
    grid = read_grid(source.text, name, partial(_header_fit, wanted))
    if grid is None:
        sought = f"any of {', '.join(wanted)}" if wanted else "prompt, input, question or query"
        raise NoHeader(
            f"{name} has no header row with a column named {sought}. Rename a column, or build "
            "the prompt from others with --prompt-template 'Translate {{text}}'."
        )
    columns = [column_name(cell) for cell in grid.header.cells]
    problems = list(_column_problems(columns, template))
    prompts = [column for column in columns if column in PROMPT_NAMES]
    if template is None:
        problems += _prompt_problems(columns, prompts)
        template = "{{" + "".join(prompts[:1]) + "}}"
    drafts = [_draft(grid.header.cells, columns, row, template) for row in grid.rows]
    for draft in drafts if problems else ():
        # Report a missing column once, for the header, and not again for each row.
        draft.faults = [fault for fault in draft.faults if fault.field.startswith("__")]
        draft.is_refused = True
    faults = [f"{name}:{grid.header.line}: {problem}" for problem in problems]
    format = "Excel" if is_workbook(source.path) else "TSV" if grid.delimiter == "\t" else "CSV"
    return DatasetFile(name, format, drafts, faults=faults, takes_template=True)


def _header_fit(wanted: list[str], cells: list[str]) -> int:
    columns = {column_name(cell) for cell in cells if len(cell) < 100}
    telling = {*PROMPT_NAMES, *map(column_name, wanted)}
    found = sum(column in telling or promptfoo.is_expectation(column) for column in columns)
    return found + len(columns.intersection(_FIELDS)) if found else 0


def _column_problems(columns: list[str], template: str | None) -> Iterator[str]:
    for column, count in Counter(filter(None, columns)).items():
        if count > 1 and not promptfoo.is_expectation(column):
            yield f"{count} columns mean '{column}'. Keep one, or rename the others."
        elif column in _NATIVE_ONLY:
            yield f"a table cannot hold {column}. Use __expected columns, or JSON or YAML."
        elif problem := promptfoo.column_problem(column):
            yield problem
        elif _is_users_own(column) and (meant := meant_field(column) or "") in _FIELDS:
            yield f"column '{column}': {slip_problem(meant)}"
    for variable in variables(template or ""):
        if column_name(variable) not in columns:
            known = ", ".join(filter(None, columns))
            yield f"prompt-template uses '{variable}', which is no column. Use any of {known}."


def _prompt_problems(columns: list[str], prompts: list[str]) -> Iterator[str]:
    own = [column for column in columns if _is_users_own(column) and column != "label"]
    # In promptfoo each column is a variable of a prompt that is kept elsewhere.
    has_variables = own and prompts != ["prompt"] and any(map(promptfoo.is_expectation, columns))
    if len(set(prompts)) > 1:
        yield (
            f"the prompt could be {' or '.join(prompts)}. Rename all but one, or choose with "
            f"--prompt-template '{{{{{prompts[0]}}}}}'."
        )
    elif has_variables or not prompts:
        example = " ".join(f"{{{{{column}}}}}" for column in own + prompts) or "{{column}}"
        yield (
            "these columns are variables, so the table needs a prompt template. Give one, as in "
            f"--prompt-template '{example}'."
        )


def _is_users_own(column: str) -> bool:
    return column not in ("", *PROMPT_NAMES, *_FIELDS) and not column.startswith("__")


def _draft(headings: list[str], columns: list[str], row: Row, template: str) -> CaseDraft:
    filled = [(n, cell) for n, cell in enumerate(row.cells[: len(columns)]) if cell]
    cells = dict.fromkeys(columns, "") | {columns[n]: cell for n, cell in filled}
    fields: dict[str, Any] = {name: cells[name] for name in _FIELDS if cells.get(name)}
    extra = {headings[n]: cell for n, cell in filled if _is_users_own(columns[n])}
    draft = CaseDraft(fields, extra, line=row.line)

    def look_up(variable: str) -> str | None:
        draft.variables |= {column_name(variable)}
        return cells.get(column_name(variable))

    fields["prompt"] = fill(template, look_up)
    fields["assertions"] = []
    promptfoo.apply_columns(headings, list(zip(columns, row.cells, strict=False)), draft, look_up)
    imply_checks(draft)
    promptfoo.compare_objects_as_json(draft)
    last_named = max(n for n, column in enumerate(columns) if column)
    if any(row.cells[last_named + 1 :]):
        draft.faults.append(Fault("", _TOO_WIDE))
    return draft


def _is_list_of_prompts(source: OpenedFile) -> bool:
    if source.path.suffix.lower() != ".txt" or source.syntax != "table":
        return False
    fit = partial(_header_fit, variables(source.prompt_template or ""))
    if not (found := find_header(source.text, source.name, fit)):
        return True
    # A line such as "Question, if I may: when do you open?" is a prompt.
    line, cells = found[1]
    is_first = not "".join(source.text.split("\n", line)[: line - 1]).strip()
    return not (fit(cells) > 1 or (is_first and all(len(cell.split()) < 3 for cell in cells)))


def _read_prompts(source: OpenedFile) -> DatasetFile:
    lines = enumerate(map(str.strip, source.text.split("\n")), 1)
    drafts = [CaseDraft({"prompt": prompt}, line=line) for line, prompt in lines if prompt]
    return DatasetFile(source.name, "text", drafts)


PROMPTS = Format(
    rank=9,
    recognises=_is_list_of_prompts,
    read=_read_prompts,
    title="[A list of prompts](#a-list-of-prompts)",
    recognised_by="The name `.txt`, with no header",
)
TABLE = Format(
    rank=10,
    recognises=lambda source: source.syntax == "table" and not source.refusal,
    read=_read,
    title="[CSV, TSV and Excel](#tables)",
    recognised_by="A header row with a prompt column, or `__expected` columns",
)
