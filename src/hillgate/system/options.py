"""Declares an option as a struct's field, whose name is its flag, Action input and config key."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import fields

from hillgate.system import values
from hillgate.system.values import Parser

Where = Literal["everywhere", "cli", "action"]


class Option(Struct, frozen=True, eq=False):
    name: str
    group: str
    default: Any
    parse: Parser
    metavar: str
    help: str
    repeatable: bool = False
    where: Where = "everywhere"

    @property
    def attribute(self) -> str:
        return self.name.replace("-", "_")

    @property
    def is_switch(self) -> bool:
        return self.parse is values.boolean


class _Default(Struct, frozen=True):
    """A struct's field has no metadata, so the factory of its default carries the rest."""

    declared: dict[str, Any]

    def __call__(self) -> Any:
        return self.declared["default"]


def option(default: Any, parse: Parser, metavar: str, help: str, **more: Any) -> Any:
    declared = {"default": default, "parse": parse, "metavar": metavar, "help": help, **more}
    return field(default_factory=_Default(declared))


def switch(help: str, default: bool = False, **more: Any) -> Any:
    return option(default, values.boolean, "", help, **more)


def options_of(group: str, kind: type[Struct]) -> Iterator[Option]:
    for each in fields(kind):
        if isinstance(each.default_factory, _Default):
            yield Option(each.name.replace("_", "-"), group, **each.default_factory.declared)
