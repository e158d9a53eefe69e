"""Declares an option as a dataclass field, whose name is its flag, Action input and config key."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hillgate.system import values
from hillgate.system.values import Parser

Where = Literal["everywhere", "cli", "action"]


@dataclass(frozen=True, eq=False)
class Option:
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


def option(default: Any, parse: Parser, metavar: str, help: str, **more: Any) -> Any:
    declared = {"default": default, "parse": parse, "metavar": metavar, "help": help, **more}
    return field(default=default, metadata=declared, repr=metavar != "TOKEN")


def switch(help: str, default: bool = False, **more: Any) -> Any:
    return option(default, values.boolean, "", help, **more)
