"""Blame from start to end. It adds to a finished run, and whatever happens leaves its verdict."""

import copy
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.base import Launch
from hillgate.gate.draft import Draft
from hillgate.gate.sampler import Budget
from hillgate.reports.terminal import some_ids
from hillgate.results import ACCEPTED_FOLDER, Run, summary
from hillgate.results.blame import Blamed, Revert
from hillgate.run.control.preparation import BaseAgent
from hillgate.run.options import Settings
from hillgate.run.replay.step import Replaying
from hillgate.run.scheduler import Scheduler
from hillgate.run.variants import Runner, Tree, Variant, open_variant
from hillgate.studies.blame import changes
from hillgate.studies.blame.differences import differing_suspects
from hillgate.studies.blame.findings import Screen
from hillgate.studies.blame.hunks import ChangedFile, Hunk, hunks_of
from hillgate.studies.blame.search import CutShortError, Search
from hillgate.studies.blame.suspects import Suspect, pointed_at, suspects_in
from hillgate.studies.blame.trees import CheckoutCopy, set_up_anew
from hillgate.studies.blame.tries import NEEDS_SANDBOX, TreeTries, Undone, can_hold_back
from hillgate.system.errors import HillgateError
from hillgate.system.files import real_path
from hillgate.system.snapshots import Snapshot
from hillgate.system.text import plural

MOST_SECONDS = 20 * 60
_STOP_CHECK_SECONDS = 0.05


class Blame(Struct, frozen=True):
    settings: Settings
    control: BaseAgent | None
    # Fills a new folder with the author's branch, where the checkout is not simply that.
    fetch_branch: Callable[[Path], None] | None = None

    def __call__(self, run: Run, draft: Draft, replaying: Replaying) -> Run:
        is_wanted = run.source.shard or run.verdict != "pass"
        if not is_wanted or run.stopped or run.source.on_base_branch:
            return run
        suspects, control = suspects_in(draft), self.control
        if run.on_change != "show":
            # A regression comes with differences, which would only blur its cause.
            regressed = {case.id for case in run.cases if case.change == "regressed"}
            suspects += (
                s for s in differing_suspects(draft, replaying) if s.case.id not in regressed
            )
        if not suspects:
            return run
        if control is None and self.settings.control.is_on:
            return replace(run, blame_note="Blame did not run: the control has no commit to run.")
        if not (control and control.code.fetch and draft.has_control):
            return replace(run, blame_note="Blame did not run: it needs a control, and re-runs.")
        if not self.settings.agent.program:
            return replace(run, blame_note="Blame did not run: it needs an agent that it starts.")
        suspects = [s for s in suspects if self.settings.agent.sandboxed or can_hold_back(s.case)]
        if not suspects:
            return replace(run, blame_note=f"Blame did not run: {NEEDS_SANDBOX}.")
        with _time_limit(replaying.scheduler.context.stop) as stop:
            run = _Study(self, control, run, replaying, suspects, stop).finished()
        return replace(run, cost=summary.cost(draft.cases, replaying.scheduler.bill))


class _Study(Struct, dict=True):
    blame: Blame
    control: BaseAgent
    run: Run
    replaying: Replaying
    suspects: Sequence[Suspect]
    stop: threading.Event
    hunks: list[Hunk] = []
    # The latest one.
    search: Search[Hunk] | None = None
    named: dict[Suspect, Undone] = {}
    # The hunks of several causes together, and the suspects that did well without them all.
    all_undone: tuple[Undone, Sequence[Suspect]] | None = None

    def __post_init__(self) -> None:
        own, self.settings = self.replaying.scheduler, self.blame.settings
        context = replace(own.context, stop=self.stop)
        self.scheduler = Scheduler(context, own.terms, waits=True, ledger=own.ledger)
        resources = copy.copy(self.replaying.trying.resources)
        resources.stop = self.stop
        self.launch = Launch(self.settings.agent, context.environ, None, resources)
        # A wide break leaves nothing of the usual budget, so only the user's own cap is shared.
        left = self.replaying.trying.budget
        self.budget = Budget(left.size) if self.settings.sampling.max_reruns is None else left

    def finished(self) -> Run:
        try:
            with tempfile.TemporaryDirectory(prefix="hillgate-") as scratch:
                self._look(Path(scratch).resolve())
            note = self._why_not_all()
        except CutShortError as error:
            note = f"Blame stopped early: {error}."
        except Exception as error:
            reason = str(error) if isinstance(error, HillgateError | OSError) else repr(error)
            note = f"Blame failed: {reason.rstrip('.')}."
        if (narrowed := self._narrowed) and len(narrowed) < len(self.hunks):
            counts = f"{len(narrowed):,} of {plural(len(self.hunks), 'hunk')}"
            note += f" It got as far as {counts}, in {_paths_of(narrowed)}, without proof."
        terms = self.scheduler.terms
        screen = Screen(terms.redactor, terms.confidential)
        found = {"blame": list(self._blamed(screen)), "revert": self._revert(screen)}
        return replace(self.run, **found, blame_note=terms.redactor.text(note))

    def _look(self, scratch: Path) -> None:
        checkout, base = self.control.around.checkout.resolve(), scratch / "base"
        self.scheduler.context.progress("Reading the change", 0, 1)
        assert self.control.code.fetch
        self.control.code.fetch(base)
        branch = scratch / "branch" if self.blame.fetch_branch else None
        if branch and self.blame.fetch_branch:
            self.blame.fetch_branch(branch)
        names = changes.committed_names(checkout, base, branch)
        files = changes.changed_files(names, checkout, base, branch)
        self.hunks = [h for f in files if not self._defines_the_evals(f) for h in hunks_of(f)]

        snapshot = Snapshot(checkout, [Path(self.settings.output.out).resolve()])
        in_code = [hunk for hunk in self.hunks if not hunk.file.lists_dependencies]
        self._search(in_code, partial(CheckoutCopy, snapshot, names, self.launch))
        # The agent may run what its set-up installed or built, which such a copy leaves as it is.
        if self._unexplained and self.control.has_setup and not self._narrowed:
            self._search(self.hunks, partial(set_up_anew, self.control, base, files))

    def _search(self, hunks: Sequence[Hunk], tree: Callable[[Undone], Tree]) -> None:
        def opened(undone: Undone, stack: ExitStack) -> Runner:
            grader = self.replaying.trying.runners["here"].grader
            variant = Variant(tree=tree(undone))
            return open_variant(variant, self.launch, grader, self.settings, stack)

        by_id = {suspect.case.id: suspect for suspect in self.suspects}
        themes = {id: theme.name for theme in self.run.themes for id in theme.cases}
        known = len(self.named)
        with closing(TreeTries(self.replaying, self.scheduler, self.budget, by_id, opened)) as make:
            self.search = Search(hunks, make, self.budget, partial(pointed_at, hunks), self.named)
            self.search.run(self._unexplained, themes)
            if len(self._causes) > 1 and len(self.named) > known:
                every = frozenset[Hunk]().union(*self._causes)
                self.all_undone = every, self.search.cured(list(self.named), every)

    @property
    def _unexplained(self) -> list[Suspect]:
        return [suspect for suspect in self.suspects if suspect not in self.named]

    @property
    def _narrowed(self) -> Undone | None:
        return self.search.narrowed if self.search else None

    @property
    def _causes(self) -> dict[Undone, list[Suspect]]:
        return {c: [s for s in self.named if self.named[s] == c] for c in self.named.values()}

    def _defines_the_evals(self, file: ChangedFile) -> bool:
        cases, settings = self.replaying.plan.cases.values(), self.settings
        named = {settings.config, settings.gate.accepted or ACCEPTED_FOLDER}
        named |= {name for case in cases for name in (case.file, case.workspace_folder)}
        path = real_path(self.control.around.checkout / file.path)
        return any(path.is_relative_to(real_path(Path(name))) for name in named if name)

    def _why_not_all(self) -> str:
        if not (left := len(self._unexplained)):
            return ""
        note = f"Blame proved no cause for {plural(left, 'case')}."
        if listing := [hunk for hunk in self.hunks if hunk.file.lists_dependencies]:
            note += f" It may be a change of dependencies, in {_paths_of(listing)}."
        return note

    def _blamed(self, screen: Screen) -> Iterator[Blamed]:
        for cause, suspects in self._causes.items():
            yield from (screen.blamed(hunk, suspects) for hunk in self.hunks if hunk in cause)

    def _revert(self, screen: Screen) -> Revert | None:
        """Of the trees that were proved and may be shown, the one that cured the most cases."""
        seen = [*filter(None, [self.all_undone]), *self._causes.items()]
        directory = Path.cwd().relative_to(self.control.around.checkout.resolve()).as_posix()
        for hunks, cured in sorted(seen, key=lambda pair: -len(pair[1])):
            if cured and (patch := screen.patch(hunks)):
                ids = tuple(suspect.case.id for suspect in cured)
                return Revert(patch, ids, "" if directory == "." else directory)
        return None


def _paths_of(hunks: Sequence[Hunk] | Undone) -> str:
    return some_ids(sorted({hunk.file.path for hunk in hunks}))


@contextmanager
def _time_limit(interrupted: threading.Event) -> Iterator[threading.Event]:
    """Blame's own signal to stop, so that the run's is not set by its time running out."""
    stop, deadline = threading.Event(), time.monotonic() + MOST_SECONDS

    def watch() -> None:
        while not stop.wait(_STOP_CHECK_SECONDS):
            if interrupted.is_set() or time.monotonic() > deadline:
                stop.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        stop.set()
