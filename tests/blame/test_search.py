"""A small, seeded part of benchmarks/blame.py."""

from benchmarks import blame, suites


def test_it_names_the_guilty_hunks_and_no_others_within_its_calls():
    figures = blame.measure(suites.assumed(12), [*blame.SCENARIOS], 10, seed=1)
    assert not any(each.wrong for each in figures.values())
    assert all(each.right >= 0.9 for name, each in figures.items() if "30%" not in name)
    assert figures[blame.ONE].calls <= 30
    assert figures[blame.ONE_OF_40].calls <= 45
