import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from hillgate.plumbing.patterns import is_found, is_simple

PIECES = [
    *"aZ1 _-.#^$*+?|()[]{}\\",
    *[r"\d", r"\w", r"\s", r"\b", r"\.", r"\$"],
    *["{2}", "{0}", "[a-z]", "[^0-9A-Z]", "[a", "_]", "a-z"],
]
patterns = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)
texts = st.text("aaZ1 _-.#$\n\r\t\x1cé٣", max_size=6)


@settings(max_examples=3000)
@given(patterns, texts)
def test_a_simple_pattern_is_valid_and_finds_what_the_regex_library_finds(pattern, text):
    if is_simple(pattern):
        assert is_found(pattern, text) == bool(regex.search(pattern, text))


def test_ordinary_patterns_are_simple_and_explosive_ones_are_not():
    assert is_simple(r"^Order #\d{4}: .* in [0-9]+ days\.$")
    assert not any(map(is_simple, ["(a+)+$", "a|b", "a**", "a{999}", "(?i)a", "é"]))


def test_a_simple_pattern_with_much_work_still_runs_under_the_time_limit(monkeypatch):
    monkeypatch.setattr("hillgate.plumbing.limits.REGEX_SECONDS", 0.05)
    with pytest.raises(TimeoutError):
        is_found(r"\w*.*\w*.*\w*.*\w*.*\d\s", "a" * 3000)
