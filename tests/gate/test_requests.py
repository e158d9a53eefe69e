"""How a change in the requests is put into words."""

from msgspec.structs import replace

from hillgate.results.model import RequestSetup
from hillgate.results.requests import differences

SETUP = RequestSetup("/models/large", "large", "", "{}", "{}")


def changes(old, new):
    found = differences(replace(SETUP, **old), replace(SETUP, **new), str)
    return [(change.part, change.name, change.before, change.after) for change in found]


def test_a_long_line_is_shown_from_just_before_its_change():
    start = "x" * 500
    [(_, _, before, after)] = changes({"system": start + "never"}, {"system": start + "always"})
    assert (before, after) == ("…" + "x" * 60 + "never", "…" + "x" * 60 + "always")
    [(_, _, before, after)] = changes({}, {"system": start})
    assert before is None and after.startswith("xxx") and len(after) <= 400


def test_a_model_that_is_part_of_the_address_is_one_change():
    swapped = {"endpoint": "/models/small", "model": "small"}
    assert changes({}, swapped) == [("model", "", "large", "small")]
    assert changes({}, {"endpoint": "/other"}) == [("endpoint", "", "/models/large", "/other")]


def test_tools_in_another_order_are_a_change():
    found = changes({"tools": '{"a": 1, "b": 2}'}, {"tools": '{"b": 2, "a": 1}'})
    assert found == [("parameter", "tool order", "a, b", "b, a")]


def test_edited_lines_of_the_prompt_are_paired_in_order():
    found = changes({"system": "Hi\na\nb\nBye"}, {"system": "Hi\nA\nB\nC\nBye"})
    assert [change[2:] for change in found] == [("a", "A"), ("b", "B"), (None, "C")]


def test_a_text_is_redacted_before_it_is_cut():
    secret = "s" * 500
    old, new = (replace(SETUP, tools=f'{{"pay": "{value}"}}') for value in ("none", secret))
    [change] = differences(old, new, lambda text: text.replace(secret, "[redacted]"))
    assert change.after == '"[redacted]"'
