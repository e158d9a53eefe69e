"""What differs though the model said the same. It takes one more replay, and no statistics."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillgate.gate.aspects import Habit
from hillgate.gate.differences import excerpts, most_telling, named
from hillgate.gate.habits import broken, is_settled, learned
from hillgate.gate.traits import traits_of
from hillgate.results import CaseResult
from hillgate.results.habits import Difference, Habits, Traits
from hillgate.results.model import Side, Trial
from hillgate.results.storable import Recorder, as_json
from hillgate.run.replay.findings import Followed, is_same, is_whole


def may_differ(one: Followed) -> bool:
    """A tool's result or a request may change with no change to the answer or the calls."""
    path, (trial, *_) = one
    if not (is_whole(trial) and path.trace.replies) or is_same(trial.trace, path):
        return False
    return _traits(trial) != _traits(path) or _calls(trial) != _calls(path)


def with_found(
    case: CaseResult,
    replays: Iterable[tuple[Followed, Trial | None]],
    side: Side,
    recorder: Recorder,
) -> CaseResult:
    """`replays` has the second replay of each path, which `side` made, if there was one."""
    assert case.replay
    found: dict[str, Difference] = {}
    for (path, (trial, *_)), second in replays:
        # The base may have been stored before one of this run's secrets was known.
        base = recorder.trial(path)
        witness = second if second and is_whole(second) and second.status != "error" else None
        if witness and side == "control":
            new = _beside_control(base, trial, witness)
        else:
            new = beside_recording(
                base, trial, witness, case.base.history.habits if case.base else None
            )
        found |= {one.cause: one for one in new if one.cause not in found}
    differences = tuple(most_telling([*found.values()]))
    return replace(case, replay=replace(case.replay, differences=differences))


def _beside_control(path: Trial, trial: Trial, control: Trial) -> list[Difference]:
    """What the try lost of the recorded one, and the control kept."""
    lost, traits = _lost(path, trial), _traits(control)
    kept = [habit for habit in lost if habit.is_kept(traits)]
    # The control differs only in values that replay ignores, so the rest is this side's doing.
    if not kept and is_same(control.trace, path):
        kept = [habit for habit in lost if habit.mark.startswith("answer")]
    return _named(kept, path, trial, with_calls=_calls(control) == _calls(path))


def beside_recording(
    path: Trial, trial: Trial, again: Trial | None, habits: Habits | None
) -> list[Difference]:
    """If a second replay differs from the first, the code adds something of its own, such as an
    id or the time. Then only the base's habits count.
    """
    lost = _lost(path, trial)
    if again and _traits(again) != _traits(trial):
        tries = [_traits(trial), _traits(again)]
        usual = broken(habits, tries) if habits and is_settled(habits) else ()
        lost = [habit for habit in lost if habit in usual]
    return _named(lost, path, trial, with_calls=not again or _calls(again) == _calls(trial))


def _traits(trial: Trial) -> Traits:
    return traits_of(trial.trace.replies)


def _lost(path: Trial, trial: Trial) -> list[Habit]:
    return broken(learned(None, [_traits(path)]) or Habits(0), [_traits(trial)])


def _calls(trial: Trial) -> list[tuple[str, str]]:
    """Sorted, since parallel calls start in any order."""
    calls = (call for reply in trial.trace.replies for call in reply.tool_calls or ())
    return sorted((call.name, as_json(call.args)) for call in calls)


def _named(
    lost: Sequence[Habit], path: Trial, trial: Trial, *, with_calls: bool
) -> list[Difference]:
    known, tries = _traits(path).marks, [_traits(trial)]
    found = [named(habit, known, tries, path.trace.replies, trial.trace.replies) for habit in lost]
    old, new = _calls(path), _calls(trial)
    # No habit covers a long or an added argument, or a call that is made twice.
    if with_calls and old != new and not any(one.kind in ("tool", "argument") for one in found):
        before, after = excerpts(*(", ".join(f"{n}({a})" for n, a in each) for each in (old, new)))
        tools = {
            name for name, args in old + new if old.count((name, args)) != new.count((name, args))
        }
        name = ", ".join(sorted(tools))
        cause = f"the calls of {name} changed"
        found.append(
            Difference("argument" if len(old) == len(new) else "tool", before, after, cause, name)
        )
    return found
