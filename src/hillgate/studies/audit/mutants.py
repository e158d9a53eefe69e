"""Small breakages of a prompt and its tools, made without a model."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from hillgate.system.redaction.redactor import MASK

Kind = Literal[
    "drop line", "drop sentence", "drop section", "invert", "change number", "drop tool",
    "empty result",
]  # fmt: skip

# The kinds that `draft` writes cases for.
DRAFTED: tuple[Kind, ...] = ("drop line", "drop sentence", "drop tool")

# A line this long is a paragraph, and dropping it whole would say little.
_LONG_LINE = 200
_MOST_OF_A_KIND = 3
_HEADING = re.compile(r"#{1,6} .*|<[\w -]+>|\*\*[^*]+\*\*:?|\w+( \w+){0,3}:")
_CLOSING_TAG = re.compile(r"</[\w -]+>")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s+[^\sa-z])|$)")
_LIST_MARK = re.compile(r"\W*(?:[A-Za-z]+ ?)?\d+[.):]\s|")
_NUMBER = re.compile(r"(?<![\w#/])(?<!\w[.,:-])\d{1,9}(?![\w/])")
_ABSOLUTE = re.compile(r"\b(?:never|always)\b", re.IGNORECASE)


class Splice(NamedTuple):
    """Replaces a span of a line. The line is named by its text, so it is found in any request."""

    line: str
    start: int
    end: int
    new: str = ""


class Mutant(Struct, frozen=True, dict=True):
    kind: Kind
    # The line, a section's heading, or the tool's name.
    text: str
    splices: tuple[Splice, ...] = ()
    # Of a tool that some case calls.
    is_called: bool = False

    @property
    def is_of_tool(self) -> bool:
        return not self.splices

    @property
    def rewrites(self) -> bool:
        return any(splice.new for splice in self.splices)

    @property
    def subject(self) -> str:
        """The words that the mutant is about."""
        if self.kind == "drop sentence":
            return self.text[self.splices[0].start : self.splices[0].end]
        return " ".join(splice.line for splice in self.splices) or self.text

    @cached_property
    def _texts(self) -> set[str]:
        return {self.text, *(splice.line for splice in self.splices)}

    def is_kin(self, other: "Mutant") -> bool:
        return not self._texts.isdisjoint(other._texts)

    def rivals(self, other: "Mutant") -> bool:
        """A dropped line would hide its rewrite."""
        return self.rewrites != other.rewrites and self.is_kin(other)


# Mutants that are applied together.
Group = tuple[Mutant, ...]


def compatible(mutants: Sequence[Mutant]) -> Group:
    """The first, and those that can be applied with it without one hiding another."""
    first, *others = mutants
    group = [first]
    # Losing a tool hides whatever led to its call, or followed from it.
    for mutant in () if first.is_called else others:
        is_alike = mutant.is_of_tool == first.is_of_tool and not mutant.is_called
        if is_alike and not any(map(mutant.rivals, group)):
            group.append(mutant)
    return tuple(group)


def lines_of(prompt: str) -> list[str]:
    return [line.strip() for line in prompt.split("\n") if line.strip()]


def prompt_mutants(lines: Sequence[str]) -> list[Mutant]:
    """Sections come last, when it is known which cases guard their lines."""
    sections = list(_sections([line for line in lines if line]))
    headings = {section.text for section in sections}
    plain = [
        line
        for line in dict.fromkeys(lines)
        if re.search(r"\w", line) and not (line in headings or _is_markup(line))
    ]
    return [mutant for line in plain for mutant in _of_line(line)] + list(dict.fromkeys(sections))


def tool_mutants(offered: Iterable[str], called: Container[str]) -> list[Mutant]:
    """A tool that no case calls has no result to empty."""
    dropped = [Mutant("drop tool", name, is_called=name in called) for name in offered]
    return dropped + [replace(tool, kind="empty result") for tool in dropped if tool.is_called]


def mutated(prompt: str, group: Iterable[Mutant], key: Callable[[str], str] = str) -> str:
    """`key` gives a line as the mutants know it, which may be redacted."""
    splices = sorted({splice for mutant in group for splice in mutant.splices}, reverse=True)
    kept = []
    for line in prompt.split("\n"):
        text = new = key(line.strip())
        own = [splice for splice in splices if splice.line == text]
        if Splice(text, 0, len(text)) in own:
            continue
        for splice in own:
            new = new[: splice.start] + splice.new + new[splice.end :]
        kept.append(line.replace(line.strip(), new, 1) if own else line)
    return "\n".join(kept)


def _is_markup(line: str) -> bool:
    return line.startswith("```") or (line.startswith(("#", "<")) and _ends_a_section(line))


def _sections(lines: Sequence[str]) -> Iterator[Mutant]:
    for at, heading in enumerate(lines):
        if _HEADING.fullmatch(heading):
            ends = (n for n in range(at + 1, len(lines)) if _ends_a_section(lines[n]))
            section = lines[at : next(ends, len(lines))]
            if len(section) > 2:
                yield Mutant("drop section", heading, tuple(Splice(s, 0, len(s)) for s in section))


def _ends_a_section(line: str) -> bool:
    return bool(_HEADING.fullmatch(line) or _CLOSING_TAG.fullmatch(line))


def _of_line(line: str) -> Iterator[Mutant]:
    sentences = list(_SENTENCE.finditer(line)) if len(line) > _LONG_LINE else []
    # A line with a secret is known only in its redacted form, which must not reach the agent.
    if len(sentences) < 2 or MASK in line:
        yield Mutant("drop line", line, (Splice(line, 0, len(line)),))
    if MASK in line:
        return
    if len(sentences) > 1:
        yield from (Mutant("drop sentence", line, (Splice(line, *s.span()),)) for s in sentences)
    most = _MOST_OF_A_KIND * max(1, len(sentences))
    for word in islice(_ABSOLUTE.finditer(line), most):
        yield Mutant("invert", line, (Splice(line, *word.span(), _opposite(word[0])),))
    list_mark = _LIST_MARK.match(line)
    for number in islice(_NUMBER.finditer(line, list_mark.end() if list_mark else 0), most):
        other = str(int(number[0]) * 3 or 1)
        yield Mutant("change number", line, (Splice(line, *number.span(), other),))


def _opposite(word: str) -> str:
    other = "always" if word.lower() == "never" else "never"
    return other.upper() if word.isupper() else other.capitalize() if word.istitle() else other
