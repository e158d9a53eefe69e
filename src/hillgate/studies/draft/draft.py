"""One draft from start to end: look at the agent, find what is unguarded, propose and prove."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hillgate.agents.relay.stubs.choosing import is_final_answer
from hillgate.evals.datasets.adding import append_entries, as_appended, open_for_adding, unused_id
from hillgate.evals.datasets.drafts import Json
from hillgate.evals.grading.judge import KEY_VARIABLE
from hillgate.results.model import Case, Dataset, Stub, Trial, Turn
from hillgate.results.storable import Recorder, digest
from hillgate.run.context import Context
from hillgate.run.options import Settings
from hillgate.run.selection import default_assertions
from hillgate.studies.audit.audit import Audit, read_prompt, require_going_on
from hillgate.studies.audit.examiner import CutShort
from hillgate.studies.audit.mutants import DRAFTED, Mutant
from hillgate.studies.audit.subject import Subject
from hillgate.studies.draft.findings import DraftFindings
from hillgate.studies.draft.proof import Prover
from hillgate.studies.draft.proposer import Proposal, Proposer, Rejected
from hillgate.studies.draft.safety import Unsafe, stubs_for
from hillgate.studies.variant_runner import VariantRunner, open_variant_runner
from hillgate.system.documents.tree import settle
from hillgate.system.errors import HillgateError
from hillgate.system.net.chat import ChatModel, ModelError
from hillgate.system.text import one_line, plural

MODEL_WRITTEN = "model-written"
# For each line or tool. Only the last may use a rubric.
_PROPOSALS = 3
_GREETING = Case("greeting", (Turn("Hello"),))


class DraftRequest(Struct, frozen=True):
    file: Path
    prompt_file: Path | None
    max_calls: int | None


def draft(
    request: DraftRequest, settings: Settings, context: Context, say: Callable[[str], None]
) -> DraftFindings:
    """`say` gets lines of progress."""
    if not (settings.grading.judge_url and settings.grading.judge_model):
        raise HillgateError("draft needs a model to propose cases. Set judge-url and judge-model.")
    prompt = read_prompt(request.prompt_file)
    path = settings.dataset.dataset
    is_yet_to_write = path and Path(path) == request.file and not open_for_adding(request.file)[1]
    with open_variant_runner(
        "draft",
        settings,
        context,
        request.max_calls,
        request.prompt_file,
        capture=prompt is None or not settings.agent.sandboxed,
        dataset=None if path and not is_yet_to_write else Dataset("", "", "", []),
    ) as runner:
        subject = Subject(prompt, runner.terms.redactor.text)
        return _Drafting(runner, subject, settings, request.file, say).run()


def _is_loss(mutant: Mutant) -> bool:
    return mutant.kind in DRAFTED and not (mutant.is_of_tool and is_final_answer(mutant.text))


class _Drafting:
    def __init__(
        self,
        runner: VariantRunner,
        subject: Subject,
        settings: Settings,
        file: Path,
        say: Callable[[str], None],
    ) -> None:
        self._runner, self._subject, self._settings, self._say = runner, subject, settings, say
        self._opened, self._present = open_for_adding(file)
        self._ids = {case.id for case in (*self._present, *runner.evaluation.dataset.cases)}
        selection = runner.terms.selection
        chosen = selection.choose(runner.evaluation.dataset.cases)
        # An agent may need a state to start at all, so the new cases take this one's.
        greeting = replace(_GREETING, state=settle(settings.default_fields.get("state") or {}))
        self._sample = next(filter(selection.may_run, chosen), greeting)
        self._is_stubbed = not settings.agent.sandboxed
        self._prover = Prover(runner, subject, self._is_stubbed)
        self._found = DraftFindings(runner.terms.confidential)
        # The declarations of the tools that the agent offers from the start, by name.
        self._tools: Json = {}
        self._model = ChatModel(
            runner.evaluation.resources.http,
            settings.grading.judge_url or "",
            settings.grading.judge_model or "",
            runner.context.environ.get(KEY_VARIABLE),
            settings.grading.judge_timeout_seconds,
            "study",
        )
        self._model.expect_calls()

    def run(self) -> DraftFindings:
        found, checked = self._found, self._runner.cases
        try:
            lines, reach = self._subject.survey({"": self._first_look()})
            found.unguarded = dict.fromkeys(filter(_is_loss, reach), "It was not tried.")
            self._leave_out_guarded(checked)
            self._propose_all(lines)
        except CutShort as cut:
            found.stopped = cut.why
        except HillgateError as error:
            if not found.proposals:
                raise
            found.error = error
        found.agent_calls = self._runner.ledger.calls
        if found.kept:
            # Read again, since someone may have edited it meanwhile.
            append_entries(open_for_adding(self._opened.path)[0], list(found.kept.values()))
        return found

    def _first_look(self) -> list[Trial]:
        """Learns the prompt and the tools, and refuses an unsafe agent, with no invented prompt."""
        turns = (Turn(self._sample.turns[0].prompt),)
        asking = replace(self._sample, turns=turns, earlier=(), simulated_user=None)

        def look() -> Trial:
            stubs = tuple(Stub(**stub) for stub in stubs_for(self._tools))
            trial = self._prover.try_once(
                replace(asking, stubs=stubs) if self._is_stubbed else asking
            )
            for setup in trial.trace.capture.setups if trial.trace.capture else ():
                self._tools |= msgspec.json.decode(setup.tools)
            return trial

        # Two answers tell the prompt's lines from what varies, such as the time. The first try
        # may fail for want of a stub whose name only it could tell.
        trials = [look(), look()]
        if trials[0].trace.error and not trials[1].trace.error:
            trials[0] = look()
        if error := next((trial.trace.error for trial in trials if trial.trace.error), None):
            reason = one_line(error, 400)
            if self._is_stubbed:
                raise Unsafe(reason)
            raise HillgateError(f"The agent failed: {reason}\nGet 'hillgate run' to work first.")
        return trials

    def _leave_out_guarded(self, checked: Sequence[Case]) -> None:
        found, outcomes = self._found, {}
        if checked:
            self._runner.use(checked)
            outcomes = Audit(self._runner, self._subject, self._say).outcomes(_is_loss)
        caught = {m.subject for m, outcome in outcomes.items() if outcome == "caught"}
        # The audit has not tried the file's cases, unless it is a part of the dataset.
        audited = {case.id for case in checked}
        named = [(c.extra or {}).get("guards") for c in self._present if c.id not in audited]
        targets = {mutant.subject: mutant for mutant in (*found.unguarded, *outcomes)}
        left = [m for subject, m in targets.items() if subject not in (*caught, *named)]
        found.unguarded = dict.fromkeys(left, "It was not tried.")
        found.guarded_before = len(targets) - len(left)

    def _propose_all(self, lines: Sequence[str]) -> None:
        context = self._runner.context
        proposer = Proposer(self._model, context.stop, lines, self._tools, self._is_stubbed)
        if targets := list(self._found.unguarded):
            self._say(
                f"Drafting {plural(len(targets), 'case')}. Each takes about 10 to 30 agent calls, "
                f"and at most {_PROPOSALS} proposals."
            )
        rejected: dict[Mutant, list[Rejected]] = {target: [] for target in targets}
        # Each gets one proposal before any gets two, in case the budget ends.
        for turn in range(1, _PROPOSALS + 1):
            for done, target in enumerate(waiting := list(rejected)):
                context.progress(f"Trying proposal {turn}", done, len(waiting))
                if again := self._try_next(target, proposer, rejected[target]):
                    rejected[target].append(again)
                else:
                    del rejected[target]

    def _try_next(
        self, target: Mutant, proposer: Proposer, earlier: Sequence[Rejected]
    ) -> Rejected | None:
        """None if the target needs no other proposal."""
        found = self._found
        if not self._runner.tries_left(()):
            raise CutShort("budget")
        try:
            proposal = proposer.propose(
                target, earlier, allows_rubric=len(earlier) + 1 == _PROPOSALS
            )
        except ModelError as error:
            require_going_on(self._runner)
            found.unguarded[target] = "The proposing model failed."
            found.error = HillgateError(
                f"The proposing model failed: {one_line(self._redact(str(error)), 400)}\n"
                f"Check judge-url, judge-model and the key in {KEY_VARIABLE}."
            )
            return None
        if not proposal:
            raise CutShort("interrupted")
        entry = self._entry(target, proposal)
        objection = self._objection(target, proposal, entry)
        found.proposals += 1
        if not objection:
            found.kept[target] = entry
            del found.unguarded[target]
            self._say(f"[{self._runner.ledger.calls:,} calls] Guarded {found.name(target)}")
            return None
        rejected = Rejected(proposal, *objection)
        reasons = [each.reason for each in (*earlier, rejected)]
        if found.confidential:
            # What follows a colon may quote the agent.
            reasons = [reason.partition(":")[0] for reason in reasons]
        found.unguarded[target] = " ".join(dict.fromkeys(reasons))
        return rejected

    def _entry(self, target: Mutant, proposal: Proposal) -> Json:
        safety: Json = {"side_effect_risk": "high"}
        if self._is_stubbed:
            safety = {"stubs": stubs_for(self._tools, proposal.tool_result)}
        entry: Json = Recorder(self._runner.terms.redactor).value(
            {
                "id": unused_id(f"drafted-{digest(target.subject)[:8]}", self._ids),
                "guards": target.subject,
                "tags": [MODEL_WRITTEN],
                "prompt": proposal.prompt,
                **({"state": self._sample.state} if self._sample.state else {}),
                **safety,
                "assertions": [proposal.assertion],
            }
        )
        return entry

    def _objection(self, target: Mutant, proposal: Proposal, entry: Json) -> tuple[str, str] | None:
        if proposal.flaw:
            return proposal.flaw, ""
        defaults = default_assertions(self._settings), self._settings.default_fields
        try:
            case = as_appended(self._opened, entry, *defaults)
        except HillgateError as error:
            return f"It is no valid case: {one_line(self._redact(str(error)), 200)}", ""
        return self._prover.objection(case, target)

    def _redact(self, text: str) -> str:
        return self._runner.terms.redactor.text(text)
