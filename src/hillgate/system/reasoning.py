"""The reasoning that some models write ahead of their answer."""

import re

# A block that was cut off has no end. One that a chat template opened has no start.
_REASONING = re.compile(
    r"(?:\s*<(think|thinking|thought)>.*?(?:</\1>|\Z))+\s*"
    r"|(?:[^<]*<(?!think>))+?/think>[ \t\r]*\n\s*",
    re.DOTALL | re.IGNORECASE,
)


def after_reasoning(text: str) -> str:
    reasoning = "<" in text and _REASONING.match(text)
    return text[reasoning.end() :] if reasoning else text
