"""The prompt and tools under audit: where they are read, and how a mutant reaches the agent."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from msgspec import Struct

from hillgate.agents.relay.playback import RequestEdit
from hillgate.results.model import RequestSetup, Trial
from hillgate.run.variants import Variant
from hillgate.studies.audit.mutants import (
    Group,
    Mutant,
    lines_of,
    mutated,
    prompt_mutants,
    tool_mutants,
)
from hillgate.system.errors import HillgateError


class Subject(Struct, frozen=True):
    # The prompt file's text. Without one, the prompt is edited in the agent's requests.
    prompt: str | None
    redact: Callable[[str], str]

    @property
    def file_lines(self) -> list[str]:
        """Redacted as a whole, since a secret may span lines. Blank ones keep the numbering."""
        return [line.strip() for line in self.redact(self.prompt or "").split("\n")]

    def variant(self, group: Group) -> Variant:
        of_lines = [mutant for mutant in group if not mutant.is_of_tool]
        dropped = frozenset(mutant.text for mutant in group if mutant.kind == "drop tool")
        emptied = frozenset(mutant.text for mutant in group if mutant.kind == "empty result")
        rewrite = partial(mutated, group=of_lines, key=self.redact)
        if self.prompt is None:
            return Variant(edit=RequestEdit(rewrite, dropped, emptied) if group else None)
        edit = RequestEdit(None, dropped, emptied) if dropped or emptied else None
        return Variant(rewrite(self.prompt), edit=edit)

    def in_doubt(self, first: Mapping[str, Sequence[Trial]]) -> list[str]:
        """The cases with a line of their own, which a second try may not show again."""
        shown = {id: self._lines(trials) for id, trials in first.items()}
        spread = Counter(line for lines in shown.values() for line in lines)
        own = (id for id, lines in shown.items() if any(spread[line] == 1 for line in lines))
        return list(own) if self.prompt is None else []

    def survey(
        self, original: Mapping[str, Sequence[Trial]]
    ) -> tuple[list[str], dict[Mutant, list[str]]]:
        """The redacted lines, and each mutant with the cases that it could affect."""
        shown = {id: self._lines(trials) for id, trials in original.items()}
        offered = {
            id: dict.fromkeys(name for t in trials for s in _setups(t) for name in s.tool_names)
            for id, trials in original.items()
        }
        called = {
            id: {c.name for t in trials for r in t.trace.replies for c in r.tool_calls or ()}
            for id, trials in original.items()
        }
        lines = _merged(shown) if self.prompt is None else self.file_lines
        tools = _merged(offered)
        reach = {m: _having(m.text, shown) for m in prompt_mutants(lines)}
        for mutant in tool_mutants(tools, set(_merged(called))):
            reach[mutant] = _having(mutant.text, called if mutant.is_called else offered)
        if not reach:
            raise HillgateError(self._why_nothing(original))
        return lines, reach

    def _lines(self, trials: Sequence[Trial]) -> dict[str, None]:
        if self.prompt is not None:
            return dict.fromkeys(self.file_lines)
        seen = Counter(
            line
            for trial in trials
            for line in dict.fromkeys(n for s in _setups(trial) for n in lines_of(s.system))
        )
        # A line that differs from try to try, such as the time, could not be found again.
        return {line: None for line, count in seen.items() if count >= min(2, len(trials))}

    def _why_nothing(self, original: Mapping[str, Sequence[Trial]]) -> str:
        seen = any(_setups(trial) for trials in original.values() for trial in trials)
        cause = (
            "its model calls have no system prompt and no tools"
            if seen
            else "none of its model calls passed through hillgate. Let its client take the base "
            "URL from the environment, such as OPENAI_BASE_URL"
        )
        return (
            f"Mutants cannot reach the agent: {cause}. Or give --prompt-file, and have the agent "
            "read its prompt from the path in HILLGATE_PROMPT_FILE."
        )


def _setups(trial: Trial) -> Sequence[RequestSetup]:
    return trial.trace.capture.setups if trial.trace.capture else ()


def _merged(by_case: Mapping[str, Collection[str]]) -> list[str]:
    return list(dict.fromkeys(item for items in by_case.values() for item in items))


def _having(item: str, by_case: Mapping[str, Collection[str]]) -> list[str]:
    return [id for id, items in by_case.items() if item in items]
