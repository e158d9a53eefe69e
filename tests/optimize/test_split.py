from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from hillgate.results.model import Case, Turn
from hillgate.studies.optimize.split import split_cases


def cases(count, prompt=str):
    return [Case(f"c{n}", (Turn(prompt(n)),), tags=("abc"[n % 3],)) for n in range(count)]


def ids(cases):
    return {case.id for case in cases}


@given(st.integers(2, 60), st.floats(0.01, 0.99), st.integers(5, 400), st.integers(0, 9))
def test_the_sets_are_apart_and_the_budget_pays_for_both(count, share, cap, seed):
    split = split_cases(cases(count), share, cap, len, seed)
    assert split.search and split.held_out
    assert not ids(split.search) & ids(split.held_out)
    assert len(split.search) + len(split.held_out) + split.unused == count
    assert 2 * len(split.search) <= split.search_calls <= cap - 2 * len(split.held_out)


def test_the_split_follows_the_seed_and_the_tags_but_not_the_order():
    first, again, other = (
        split_cases(given, 0.3, 1000, len, seed).held_out
        for given, seed in ((cases(30), 0), (cases(30)[::-1], 0), (cases(30), 1))
    )
    assert ids(first) == ids(again) != ids(other)
    assert set(Counter(case.tags for case in first).values()) == {3}


def test_a_held_out_prompt_has_no_twin_in_the_search():
    split = split_cases(cases(40, lambda n: str(n // 4)), 0.3, 1000, len, 0)
    assert not {repr(c.turns) for c in split.search} & {repr(c.turns) for c in split.held_out}
