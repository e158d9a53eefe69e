"""What several adapters need: the earlier messages, the prompt's input, and usage."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import TypeAlias

# Quoted, so that a plain function still runs in Python 3.8.
Json: TypeAlias = "dict[str, Any]"
Answer: TypeAlias = "Callable[[str], Any]"
# Takes the agent, the case's earlier messages and the case's state.
Adapter: TypeAlias = "Callable[[Any, list[Json], Json], Answer]"

# As a value in a case's state, it marks the input that gets the prompt.
PROMPT_MARK = "{{prompt}}"
# The usual names of that input. The second kind counts only where there is none of the first.
PLAIN_FIELDS, USER_FIELDS = ("input", "question", "query", "prompt"), ("user_input", "user_query")
WRAP_IT = "or name a function that calls the agent"


def plain(earlier: list[Json], *more_roles: str) -> list[Json]:
    for message in earlier:
        if message["role"] not in ("user", "assistant", *more_roles) or message.get("tool_calls"):
            what = "tool call" if message.get("tool_calls") else f"{message['role']} message"
            raise TypeError(f"this agent cannot be given an earlier {what}. Remove it, {WRAP_IT}")
    return [{"role": message["role"], "content": message["content"]} for message in earlier]


def take_marked(state: Json) -> list[str]:
    marked = [name for name, value in state.items() if value == PROMPT_MARK]
    for name in marked:
        del state[name]
    return marked


def prompt_inputs(marked: list[str], unset: list[str]) -> list[str]:
    """The marked inputs, or else the only one that is open."""
    if marked and set(marked) <= set(unset):
        return marked
    if marked or len(unset) != 1:
        example = json.dumps({"state": {next(iter(unset), "NAME"): PROMPT_MARK}})
        raise TypeError(
            f"the prompt needs one of the agent's inputs, which are {unset or 'none'}. Mark it in "
            f"the case's state, or in the config as defaults: {example}, {WRAP_IT}"
        )
    return unset


def total(used: Iterable[tuple[int, int]]) -> Json | None:
    tokens = [sum(column) for column in zip(*used, strict=True)]
    return {"input_tokens": tokens[0], "output_tokens": tokens[1]} if any(tokens) else None
