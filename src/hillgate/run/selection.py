"""Which of a dataset's cases a run covers."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import Struct

from hillgate.evals.datasets import load_dataset
from hillgate.evals.datasets.assertions import from_folder
from hillgate.evals.grading.scripts import Scripts
from hillgate.results.model import Case, Dataset
from hillgate.run.options import Settings
from hillgate.system.errors import HillgateError
from hillgate.system.resources import Resources
from hillgate.system.text import did_you_mean


def open_dataset(
    settings: Settings, environ: Mapping[str, str] | None, path: str | None = None
) -> Dataset:
    """`environ` is for promptfoo's prompt functions. With None, the dataset is only looked at."""
    options = settings.dataset
    if not (path := path or options.dataset):
        raise HillgateError("No dataset is given. Set dataset to a file, a folder or a glob.")
    with Resources(environ or {}) as resources, closing(Scripts(settings, resources)) as scripts:
        return load_dataset(
            path,
            prompt_template=options.prompt_template,
            reference_check=options.reference_check,
            defaults=default_assertions(settings),
            default_fields=settings.default_fields,
            scripts=None if environ is None else scripts,
        )


def default_assertions(settings: Settings) -> list[Any]:
    folder = Path(settings.config or "").parent
    return [from_folder(written, folder) for written in settings.default_assertions]


class Selection(Struct, frozen=True):
    ids: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None
    sandboxed: bool = False

    def choose(self, cases: Sequence[Case]) -> list[Case]:
        """The cases that meet every filter. Sharding comes after this."""
        _require_known("case", self.ids, {case.id for case in cases})
        _require_known("tag", self.tags, {tag for case in cases for tag in case.tags})
        ids, tags = set(self.ids), set(self.tags)
        chosen = [
            case
            for case in cases
            if (not ids or case.id in ids) and (not tags or not tags.isdisjoint(case.tags))
        ]
        if cases and not chosen:
            raise HillgateError("No case has both a chosen id and a chosen tag. Drop one filter.")
        return chosen

    def in_shard(self, id: str) -> bool:
        """Depends on the id alone, so adding a case moves no other."""
        if not self.shard:
            return True
        index, count = self.shard
        return int(hashlib.sha256(id.encode()).hexdigest(), 16) % count == index - 1

    def may_run(self, case: Case) -> bool:
        return self.sandboxed or case.side_effect_risk != "high"

    def describe(self) -> str | None:
        filters = {"case": self.ids, "tag": self.tags}
        return "; ".join(f"{name} {', '.join(v)}" for name, v in filters.items() if v) or None


def selection_of(settings: Settings) -> Selection:
    options = settings.dataset
    return Selection(options.case, options.tag, options.shard, settings.agent.sandboxed)


def _require_known(option: str, wanted: Sequence[str], known: set[str]) -> None:
    for name in wanted:
        if name not in known:
            cure = did_you_mean(name, known, "Check the dataset for its spelling.")
            raise HillgateError(f"The dataset has no {option} '{name}'. {cure}")
