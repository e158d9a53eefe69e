import random

import pytest

from hillgate.reports.notices import alerts
from hillgate.results.model import Reply, ToolCall, Usage
from hillgate.system.errors import HillgateError
from tests.support.rendering import render_comment, render_report, render_summary
from tests.support.runs import asks, case, push, run, settings_of, unmet

TAGGED = [case("a", tags=("pay", "pay")), case("b", tags=("pay", "chat")), case("c")]


def tagged(outcomes, base=None, **options):
    return run(dict(zip("abc", outcomes, strict=True)), base, cases=TAGGED, **options)


def test_results_and_reports_give_the_pass_rate_by_tag():
    result = tagged("FPP")
    assert {tag: (t.total, t.pass_rate) for tag, t in result.tags.items()} == {
        "chat": (1, 1),
        "pay": (2, 0.5),
    }
    assert "| pay | 1 of 2 | 50% |" in render_report(result)
    assert "Passed by tag: pay 1 of 2, chat 1 of 1" in render_summary(result)


@pytest.mark.parametrize(
    ("outcomes", "floors", "broken"),
    [
        ("FPP", "pay=50%", []),
        ("FPP", ["0.5", "pay=0.6", "chat=1"], ["min-pass-rate (pay)"]),
        ("FPP", {"pay": 0.5, "*": 0.9}, ["min-pass-rate"]),
        ("PPP", "paay=0.5", ["min-pass-rate (paay)"]),
        ("PPF", "pay=0.5", ["failing-without-baseline"]),
    ],
)
def test_a_floor_for_a_tag(outcomes, floors, broken):
    assert unmet(tagged(outcomes, min_pass_rate=floors)) == broken


def test_a_floor_waits_while_its_tag_is_not_selected():
    assert tagged("PPP", min_pass_rate="pay=1", case="c").verdict == "pass"


@pytest.mark.parametrize("floors", ["0.5", "pay=0.9", ["0.5", "pay=0.8"]])
def test_easing_or_dropping_any_floor_asks_for_review(floors):
    base = tagged("PPP", role="baseline", min_pass_rate=["0.5", "pay=0.9"])
    assert "looser than the baseline's: min-pass-rate" in asks(
        tagged("PPP", base, min_pass_rate=floors)
    )


def test_one_floor_is_stored_and_reproduced_as_before():
    result = tagged("PPP", min_pass_rate="90%")
    assert (result.gate.min_pass_rate, result.gate.others) == (0.9, {})
    assert result.source.reproduce.endswith("--min-pass-rate 0.9")
    assert "--min-pass-rate pay=1" in tagged("PPP", min_pass_rate="pay=1").source.reproduce


def using(tokens, usd=None, calls=0):
    """A script for each amount of input tokens."""
    tools = [ToolCall("look")] * calls
    return {
        f"c{n}": [Reply("right", tools, usage=amount and Usage(amount, 10), cost_usd=usd)]
        for n, amount in enumerate(tokens)
    }


def news(result):
    return [notice.text for notice in alerts(result)]


def test_a_rise_is_shown_under_a_green_headline():
    base = push(using([100, 200, 300], usd=0.01, calls=1))
    result = run(using([400, 500, 600], usd=0.02, calls=2), base)
    assert result.verdict == "pass"
    assert [text.partition(", over")[0] for text in news(result)] == [
        "Input tokens rose 150%, from 600 to 1,500",
        "Cost rose 100%, from $0.030 to $0.060",
        "Tool calls rose 100%, from 3 to 6",
    ]
    assert "Input tokens rose" in render_comment(result).partition("<details>")[0]


@pytest.mark.parametrize("tokens", [[120] * 4, [90, 110, 95, 900], [100] * 4 + [9000]])
def test_a_small_rise_one_long_answer_or_a_new_case_is_no_news(tokens):
    assert news(run(using(tokens), push(using([100] * 4)))) == []


def test_noise_alone_is_seldom_news():
    dice = random.Random(1)

    def noisy():
        return using([1 + int(dice.lognormvariate(5, 0.7)) for _ in range(12)])

    assert sum(bool(news(run(noisy(), run(noisy())))) for _ in range(60)) <= 3


@pytest.mark.parametrize(
    ("scripts", "broken"),
    [
        (using([115, 115], 0.0125), []),
        (using([116, 115], 0.01), ["max-token-increase"]),
        (using([90, 90], 0.013), ["max-cost-increase"]),
        (using([90, 90, 9000], 0.01), []),
        (using([90, None], 0.01), ["max-token-increase"]),
        (using([90, 90]), ["max-cost-increase"]),
    ],
)
def test_limits_on_a_rise(scripts, broken):
    limits = {"max_token_increase": "25%", "max_cost_increase": "0.25"}
    assert unmet(run(scripts, push(using([90, 90], 0.01)), **limits)) == broken


def test_a_limit_with_nothing_to_compare_is_not_met():
    for base in (None, push(using([None]))):
        assert unmet(run(using([90]), base, max_token_increase="25%")) == ["max-token-increase"]


def test_a_rise_may_pass_a_hundred_percent_but_a_bare_25_is_refused():
    assert settings_of(max_cost_increase="150%").gate.max_cost_increase == 1.5
    with pytest.raises(HillgateError, match="such as 25%"):
        settings_of(max_cost_increase="25")


def test_one_long_cases_fall_does_not_hide_the_others_rise():
    before, now = [10_000] + [100] * 19, [9_000] + [200] * 19
    assert run(using(now), push(using(before))).comparison.consumption["input_tokens"].rose


def test_a_shard_leaves_the_floor_of_a_tag_that_it_lacks_to_the_merge():
    shards = [tagged("PPP", min_pass_rate="chat=1", shard=f"{n}/3") for n in (1, 2, 3)]
    assert not any("min-pass-rate (chat)" in unmet(shard) for shard in shards)
    assert sum("chat" in shard.tags for shard in shards) == 1
