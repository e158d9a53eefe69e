"""Builds the typed context of openai-agents and pydantic-ai from a case's state."""

from __future__ import annotations

import dataclasses
import inspect
from typing import Any

from .shared import WRAP_IT, Json

_UNSET = object()


class Context:
    """The context that an agent declares, with the case's state as its fields.

    A required field that the state lacks, such as a connection, is an error once it is read. That
    is raised again as the turn ends, because a framework may hand a tool's error to the model.
    """

    def __init__(self, kind: Any, state: Json) -> None:
        self._kind, self._lacking = kind, list[str]()
        try:
            self._value = self._built(kind, state)
        except (TypeError, ValueError) as error:
            raise self._error(str(error)) from error

    def __enter__(self) -> Any:
        return self._value

    def __exit__(self, *_: object) -> None:
        if self._lacking:
            raise self._error(f"it read {self._lacking[0]}")

    def _built(self, kind: Any, state: Json) -> Any:
        if kind in (str, int, float):
            if len(state) != 1:
                raise TypeError("that is one value")
            return kind(*state.values())
        if not isinstance(kind, type) or kind.__module__ in ("builtins", "typing"):
            return state or None
        unset = {name: one for name, one in _required_fields(kind).items() if name not in state}
        if not unset:
            return kind(**state)

        def read(context: Any, name: str) -> Any:
            if (value := object.__getattribute__(context, name)) is _UNSET:
                self._lacking.append(name)
                raise self._error(f"it read {name}")
            return value

        body = {"__getattribute__": read, "__annotations__": dict.fromkeys(unset, Any)}
        guarded = type(kind.__name__, (kind,), {**body, "__module__": kind.__module__})
        # A record whose own fields all have defaults starts with those.
        given = {
            name: one() if _is_record(one) and not _required_fields(one) else _UNSET
            for name, one in unset.items()
        }
        return guarded(**state, **given)

    def _error(self, detail: str) -> TypeError:
        return TypeError(
            f"the agent needs its {self._kind.__name__}: {detail}. Put that in the case's state, "
            f"{WRAP_IT}"
        )


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and (
        dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")
    )


def _required_fields(kind: Any) -> Json:
    """Of a dataclass or a pydantic model, with their types."""
    if not _is_record(kind):
        return {}
    if hasattr(kind, "model_fields"):
        return {
            name: one.annotation for name, one in kind.model_fields.items() if one.is_required()
        }
    given = inspect.signature(kind).parameters
    return {name: one.annotation for name, one in given.items() if one.default is one.empty}
