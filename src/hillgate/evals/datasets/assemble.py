"""Joins the drafts of one or more files into cases with unique ids, or reports every fault."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hillgate.evals.datasets.assertions import for_conversations
from hillgate.evals.datasets.cases import make_case
from hillgate.evals.datasets.drafts import CaseDraft, DatasetFile, Fault
from hillgate.evals.datasets.schema import SchemaCheck
from hillgate.evals.datasets.workspaces import hash_workspace
from hillgate.evals.grading.declaration import listed
from hillgate.results.model import Case
from hillgate.system.errors import HillgateError
from hillgate.system.text import printable

_MOST_FAULTS_SHOWN = 200
_encode = msgspec.json.Encoder(order="sorted").encode


def assemble(files: Sequence[DatasetFile], unreadable: Sequence[str] = ()) -> list[Case]:
    """One case for each draft, in order. `unreadable` holds the faults of other files."""
    schema = SchemaCheck()
    for file in files:
        _add_defaults(file, schema)
    cases = list(_sound_cases(files, schema))
    _mark_repeated_ids(files)
    faults = [*unreadable, *(line for file in files for line in _fault_lines(file))]
    if faults:
        raise HillgateError(_report(faults))
    _qualify_shared_ids(cases)
    drafts = (draft for file in files for draft in file.drafts)
    unnamed = ((case, draft) for case, draft in zip(cases, drafts, strict=True) if not case.id)
    _name_by_content([(case, _as_written(draft, schema) or case) for case, draft in unnamed])
    return cases


def content_hash(cases: Iterable[Case]) -> str:
    digest = hashlib.sha256()
    for case in cases:
        digest.update(_encode(msgspec.structs.replace(case, file="", line=None, user_id=None)))
    return digest.hexdigest()


def _default_faults(place: str, assertions: list[Any], file: str, schema: SchemaCheck) -> list[str]:
    """Validates the defaults on one dummy case, so that a fault is not repeated for each case."""
    fields = {"prompt": "-", "expected": "0", "expected_route": True, "workspace": "-"}
    make_case(draft := CaseDraft(fields | {"assertions": assertions}), file, schema)
    return [f"{place}{f.field.removeprefix('assertions')}: {f.problem}" for f in draft.faults]


def _add_defaults(file: DatasetFile, schema: SchemaCheck) -> None:
    for place, assertions in file.defaults.items():
        faults = _default_faults(place, assertions, file.name, schema)
        file.faults += faults
        for draft in () if faults else file.drafts:
            is_conversation = draft.fields.keys() & {"turns", "simulated_user"}
            scoped = map(for_conversations, assertions) if is_conversation else assertions
            # A case may already have these defaults, through a YAML anchor.
            own = listed(draft.fields.get("assertions"))
            draft.add_assertions([assertion for assertion in scoped if assertion not in own])


def _as_written(draft: CaseDraft, schema: SchemaCheck) -> Case | None:
    return make_case(CaseDraft(draft.as_written), "", schema) if draft.as_written else None


def _sound_cases(files: Sequence[DatasetFile], schema: SchemaCheck) -> Iterator[Case]:
    faulty, workspaces = 0, dict[Path, str]()
    for file in files:
        for draft in file.drafts:
            if case := make_case(draft, file.name, schema):
                hash_workspace(case, draft, workspaces)
                yield case
            # Explaining a fault is slow, and no more would be shown.
            elif (faulty := faulty + 1) > _MOST_FAULTS_SHOWN:
                return


def _mark_repeated_ids(files: Sequence[DatasetFile]) -> None:
    native: dict[str, tuple[str, CaseDraft]] = {}
    for file in files:
        seen = native if file.ids_span_files else {}
        for draft in file.drafts:
            if isinstance(id := draft.fields.get("id"), str) and id:
                name, first = seen.setdefault(id, (file.name, draft))
                if first is not draft:
                    problem = f"a duplicate of the id at {_place(name, first)}. Rename one."
                    draft.faults.append(Fault("id", problem))


def _qualify_shared_ids(cases: Sequence[Case]) -> None:
    uses = Counter(case.id for case in cases)
    for case in cases:
        if case.id and uses[case.id] > 1:
            case.id = f"{case.file}:{case.id}"


def _name_by_content(cases: Sequence[tuple[Case, Case]]) -> None:
    """Sets each case's id from the case as written. It is a hash, as a prompt may be secret."""
    askers = defaultdict(list)
    for case, written in cases:
        prompts = [turn.prompt.strip() for turn in written.turns]
        simulated = [written.simulated_user] if written.simulated_user else []
        files = [written.workspace.path] if written.workspace else []
        given = (written.earlier, written.state, prompts, *simulated, *files)
        askers[_short_hash(given)].append((case, written))
    uses: Counter[str] = Counter()
    for asked, group in askers.items():
        for case, written in group:
            checks = [(t.assertions, t.expected, t.expected_route) for t in written.turns]
            whole = _short_hash((asked, checks, *written.stubs))
            id = f"case-{asked if len(group) == 1 else whole}"
            uses[id] += 1
            case.id = id if uses[id] == 1 else f"{id}-{uses[id]}"


def _short_hash(content: Any) -> str:
    # Editors differ in how they save an accented letter.
    text = unicodedata.normalize("NFC", _encode(content).decode())
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _fault_lines(file: DatasetFile) -> Iterable[str]:
    yield from file.faults
    for position, draft in enumerate(file.drafts, 1):
        for fault in draft.faults:
            id = draft.fields.get("id")
            case = f"case '{id}'" if id and isinstance(id, str) else f"case #{position}"
            subject = f"{case}, {fault.field}" if fault.field else case
            yield f"{_place(file.name, draft)}: {subject}: {fault.problem}"


def _place(name: str, draft: CaseDraft) -> str:
    name = draft.file or name
    return f"{name}:{draft.line}" if draft.line else name


def _report(faults: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(faults))
    lines = [printable(fault).replace("\n", "\\n") for fault in distinct[:_MOST_FAULTS_SHOWN]]
    if len(distinct) > len(lines):
        lines.insert(0, f"The dataset has over {len(lines)} faults. These are the first.")
    elif len(lines) > 1:
        lines.insert(0, f"The dataset has {len(lines)} faults.")
    return "\n".join(lines)
