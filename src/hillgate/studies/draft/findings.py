"""What a draft came to, and its summary."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from hillgate.evals.datasets.drafts import Json
from hillgate.studies.audit.mutants import Mutant
from hillgate.system.errors import HillgateError
from hillgate.system.text import one_line, plural

_ENDINGS = {
    "budget": "Stopped early, because max-calls or max-usd is spent. Raise it for the rest.",
    "interrupted": "Stopped early by an interrupt. Run it again for the rest.",
}


class DraftFindings(Struct):
    confidential: bool
    # Each line and tool that has no case yet, and why.
    unguarded: dict[Mutant, str] = {}
    # The new cases, as they are written.
    kept: dict[Mutant, Json] = {}
    guarded_before: int = 0
    # Those that were tried to the end.
    proposals: int = 0
    agent_calls: int = 0
    stopped: Literal["budget", "interrupted"] | None = None
    # Why the command fails. The cases that were proved are still written.
    error: HillgateError | None = None

    def name(self, target: Mutant) -> str:
        if target.is_of_tool:
            return f"the tool {target.text}"
        return "a line (withheld)" if self.confidential else f"“{one_line(target.subject, 80)}”"


def render_summary(found: DraftFindings, file: Path) -> str:
    lines = [f"✓ {case['id']} guards {found.name(target)}" for target, case in found.kept.items()]
    lines += [f"✗ No case guards {found.name(t)}: {why}" for t, why in found.unguarded.items()]
    before = f"{found.guarded_before:,} guarded already, " if found.guarded_before else ""
    lines.append(
        f"Kept {len(found.kept):,} of {plural(found.proposals, 'proposal')}. Lines and tools: "
        f"{before}{len(found.kept):,} newly guarded, {len(found.unguarded):,} not. "
        f"{plural(found.agent_calls, 'agent call')}."
    )
    if found.stopped:
        lines.append(_ENDINGS[found.stopped])
    if found.kept:
        lines.append(
            f"Added {plural(len(found.kept), 'case')} to {file}. A model wrote them, so read each "
            "one. Then make that file a part of your dataset, if it is not yet."
        )
    if any("side_effect_risk" in case for case in found.kept.values()):
        lines.append("They have no stubs, so a run skips them unless sandboxed is set.")
    return "\n".join(lines)
