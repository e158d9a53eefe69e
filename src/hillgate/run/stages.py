"""The stages that the jobs share. Each takes a plan or a draft, and returns a new one."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hillgate.evals.datasets.coverage import coverage_gaps, may_be_watched
from hillgate.evals.grading.doubts import with_doubts
from hillgate.evals.grading.grader import Grader
from hillgate.evals.grading.verdicts import Verdicts
from hillgate.gate.conclusion import conclude
from hillgate.gate.draft import Draft, Try
from hillgate.gate.trials import graded, settled
from hillgate.reports.privacy import withhold
from hillgate.reports.themes.grouping import find_themes
from hillgate.results import CaseResult, Gap, Run, Sampling
from hillgate.results.model import Case, Dataset, Reply, Trace, Trial
from hillgate.results.storable import Recorder
from hillgate.run import provenance
from hillgate.run.carry_over import as_accepted, inherit_history, known_cases
from hillgate.run.context import Baseline, Outcome
from hillgate.run.matching import Regrade, match_baseline, telling_base_answer
from hillgate.run.old_habits import without_secrets
from hillgate.run.scheduler import Scheduler
from hillgate.run.terms import Terms, tries_of
from hillgate.system import limits
from hillgate.system.errors import HillgateError
from hillgate.system.redaction import Redactor
from hillgate.system.text import plural


class Plan(Struct, frozen=True):
    """A draft without trials, and the unredacted cases that are to fill it."""

    draft: Draft
    # By stored id. A case that may not run is left out.
    cases: dict[str, Case]
    # The stored ids in all shards, and in the whole dataset.
    selected: set[str]
    known: set[str]

    @property
    def first_tries(self) -> list[Try]:
        running = [case for case in self.draft.cases if case.id in self.cases]
        turns = range(max((case.repeats for case in running), default=0))
        return [Try(case.id) for turn in turns for case in running if turn < case.repeats]

    def sampled(self, sampling: Sampling, terms: Terms, *, is_live: bool) -> "Plan":
        """The plan with each case's first tries."""

        def with_tries(result: CaseResult) -> CaseResult:
            repeats, min_passes = tries_of(result.case, terms, is_live=is_live)
            if (repeats, min_passes) == (result.repeats, result.min_passes):
                return result
            return replace(result, repeats=repeats, min_passes=min_passes)

        cases = [*map(with_tries, self.draft.cases)]
        draft = replace(self.draft, cases=cases, sampling=sampling)
        return replace(self, draft=draft)


def earlier_cases(plan: Plan, base: Run | None) -> dict[str, CaseResult]:
    """By id, the base's cases that asked what the plan's do."""
    known = {case.id: case for case in known_cases(base)} if base else {}
    pairs = ((case, known.get(case.id)) for case in (plan.draft.cases if known else ()))
    return {c.id: old for c, old in pairs if old and old.fingerprint.input == c.fingerprint.input}


def make_plan(dataset: Dataset, terms: Terms, *, scored: bool) -> Plan:
    redactor, selection = terms.redactor, terms.selection
    recorder = Recorder(redactor, limits.STORED_TEXT_CHARS)
    chosen = selection.choose(dataset.cases)
    blanks, with_secrets = recorder.blank_results(chosen)
    results = [
        replace(blank, position=n, skipped=None if selection.may_run(case) else "not sandboxed")
        for n, (blank, case) in enumerate(zip(blanks, chosen, strict=True))
    ]
    share = [result for result in results if selection.in_shard(result.id)]
    draft = Draft(
        source=provenance.describe(dataset, len(chosen), selection, terms.origin, redactor),
        cases=share,
        gate=terms.gate,
        acceptances=terms.acceptances,
        confidential=terms.confidential,
        gaps=[
            *warnings_for(results, dataset, recorder),
            *find_gaps(results, with_secrets, terms.metric_words, scored=scored),
        ],
    )
    selected = {result.id for result in results}
    is_whole = len(chosen) == len(dataset.cases)
    known = selected if is_whole else {recorder.id(case.id) for case in dataset.cases}
    return Plan(draft, {r.id: chosen[r.position] for r in share if not r.skipped}, selected, known)


def warnings_for(results: Sequence[CaseResult], dataset: Dataset, recorder: Recorder) -> list[Gap]:
    """The dataset's own warnings, redacted, as far as they concern these cases."""
    chosen, warnings = {result.id for result in results}, []
    for warning in dataset.warnings:
        ids = tuple(id for id in map(recorder.id, warning.cases) if id in chosen)
        if ids or not warning.cases:
            warnings.append(replace(warning, problem=recorder.text(warning.problem), cases=ids))
    return warnings


def find_gaps(
    results: Sequence[CaseResult],
    with_secrets: tuple[str, ...],
    metric_words: frozenset[str],
    *,
    scored: bool,
) -> list[Gap]:
    gaps = []
    if ids := tuple(result.id for result in results if result.skipped == "not sandboxed"):
        problem = f"{plural(len(ids), 'case')} with a high side-effect risk did not run."
        gaps.append(Gap(problem, "Give the agent harmless tools, then set sandboxed.", ids))
    gaps += coverage_gaps(
        [result.case for result in results], scored_by_config=scored, metric_words=metric_words
    )
    if with_secrets:
        count = plural(len(with_secrets), "case")
        problem = f"The dataset holds what looks like a secret in {count}."
        gaps.append(Gap(problem, "Revoke it if it is real, and use a placeholder.", with_secrets))
    return gaps


def with_grader(plan: Plan, grader: Grader, redactor: Redactor) -> Plan:
    cases = list(plan.cases.values())
    try:
        grader.prepare(cases)
    except HillgateError as error:
        # The check at fault may be one that nobody wrote as such, which only these can tell.
        warnings = [f"Warning: {gap.problem}" for gap in plan.draft.gaps if gap.is_warning]
        raise HillgateError("\n".join([str(error), *warnings])) from None
    judge = Recorder(redactor).value(grader.identity(cases))

    def marked(result: CaseResult) -> CaseResult:
        graders = grader.fingerprint(plan.cases.get(result.id, result.case)) if judge else ""
        if graders == result.fingerprint.graders:
            return result
        return replace(result, fingerprint=replace(result.fingerprint, graders=graders))

    draft = replace(
        plan.draft,
        cases=[marked(result) for result in plan.draft.cases],
        judge=judge,
        definitions=grader.definitions(cases),
    )
    return replace(plan, draft=draft)


def with_statuses(draft: Draft, plan: Plan, grader: Grader) -> Draft:
    def with_status(result: CaseResult, case: Case) -> CaseResult:
        metrics = [*grader.metric_names(case)] if draft.definitions else []
        watched = bool(draft.source.agent) and not metrics and may_be_watched(case)
        return settled(result, metrics, watched=watched)

    cases = [with_status(r, plan.cases[r.id]) if r.id in plan.cases else r for r in draft.cases]
    return replace(draft, cases=cases)


def with_baseline(
    draft: Draft,
    plan: Plan,
    baseline: Baseline,
    scheduler: Scheduler,
    grader: Grader,
    verdicts: Callable[[str, Case, Sequence[Reply]], Verdicts] = lambda *_: {},
) -> Draft:
    """`verdicts` gives those that still hold for one of the base's answers."""

    def regrade(jobs: Sequence[tuple[CaseResult, Sequence[Reply]]]) -> list[Trial | None]:
        def grade(job: int) -> Trial:
            result, replies = jobs[job]
            case = plan.cases[result.id]
            checks = grader.grade(case, replies, verdicts(result.id, case, replies))
            return graded(Trace(replies), checks)

        return scheduler.regrade(len(jobs), grade)

    draft = beside_baseline(draft, plan, baseline, regrade, scheduler.terms.redactor)
    return replace(draft, stopped=scheduler.stopped)


def beside_baseline(
    draft: Draft, plan: Plan, baseline: Baseline, regrade: Regrade, redactor: Redactor
) -> Draft:
    redact = redactor.text
    source = provenance.against(draft.source, [*map(redact, baseline.flags)])
    draft = replace(
        draft,
        source=replace(source, edits_unseen=baseline.edits_unseen),
        no_baseline=baseline.missing,
        lookup_failed=baseline.lookup_failed,
    )
    if baseline.run:
        base = baseline.run
        if baseline.newest or draft.source.role == "drift":
            base = as_accepted(base, baseline.newest, plan.selected)
        ids = {"selected": plan.selected, "known": plan.known}
        draft = match_baseline(draft, base, regrade, note=baseline.note, redact=redact, **ids)
    if newest := baseline.newest or baseline.run:
        draft = inherit_history(draft, newest, plan.selected)
        draft = without_secrets(draft, Recorder(redactor))
    return draft


def finish(draft: Draft, terms: Terms, stderr: Mapping[str, str] | None = None) -> Outcome:
    draft = replace(draft, confidential=terms.confidential)
    run = _with_base_redacted(conclude(draft), Recorder(terms.redactor))
    if not run.source.confidential:
        gaps = with_doubts(run, draft.definitions, quoting=not terms.confidential)
        run = replace(run, gaps=gaps)
    if terms.confidential or run.source.confidential:
        return Outcome(withhold(run))
    return Outcome(replace(run, themes=find_themes(run.cases, run.comparison)), stderr or {})


def _with_base_redacted(run: Run, recorder: Recorder) -> Run:
    """The base may have been stored before one of this run's secrets or patterns was known."""

    def redacted(case: CaseResult) -> CaseResult:
        replies = telling_base_answer(case)
        replies = replies and recorder.replies(replies)
        return replace(case, base=case.base and replace(case.base, replies=replies))

    def carried(case: CaseResult) -> CaseResult:
        trials = list(map(recorder.trial, case.trials))
        return replace(case, case=recorder.case(case.case), trials=trials)

    run = replace(run, carried=list(map(carried, run.carried)))
    if run.comparison is None:
        return run
    source = run.comparison.source
    source = replace(source, agent=recorder.value(source.agent), reproduce="")
    comparison = replace(run.comparison, source=source)
    cases = [redacted(case) for case in run.cases]
    return replace(run, cases=cases, comparison=comparison)
