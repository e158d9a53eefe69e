"""Applies a check as people write it in a file, to answers that are given."""

from tests.support.grading import grade
from tests.support.readers import load


def case_of(written, turns=1, **fields):
    text = f"- id: a\n  turns: {[{'prompt': 'x'}] * turns}\n  assertions:\n  - {written}\n"
    text += "".join(f"  {key}: {value}\n" for key, value in fields.items())
    return load(text, "cases.yaml").cases[0]


def checked(written, *replies, **fields):
    [check] = grade(case_of(written, len(replies), **fields), *replies)
    return check
