"""Which tries count as evidence, and what lets a control clear. The model is scripted."""

import pytest

from hillgate.results.model import Capture, Reply, ToolCall, Trace
from hillgate.run.divergence import cause_of
from hillgate.system.snapshots import Snapshot
from tests.support.captured import WRONG_TOOL, answer_only, greeting_case, looking_up
from tests.support.model_server import failure
from tests.support.provider import forecaster

BASE = "base/results.json"
ANSWER = 'return message["content"]'


@pytest.fixture(autouse=True)
def capturing(suite):
    suite.cases = [answer_only()]
    suite.options |= {"capture": True, "concurrency": 1}


def wrapped(body):
    """Changes that put `body` around the agent's `answer`, which it calls as `real`."""
    return {"def answer(": f"def answer(prompt):\n{body}\n\n\ndef real("}


APOLOGISING = wrapped("    try: return real(prompt)\n    except Exception: return 'Sorry, snowy.'")
CACHING = wrapped(
    "    path = os.path.expandvars('FOLDER/answer')\n"
    "    if not os.path.exists(path): open(path, 'w').write(real(prompt))\n"
    "    return open(path).read()"
)


def test_an_apology_for_a_refused_call_is_an_error_and_enters_no_history(suite):
    suite.base(APOLOGISING)
    suite.provider.script = lambda question: failure(401, "Wrong key.")
    [case] = suite.base(APOLOGISING, baseline=BASE).cases
    assert (case.status, case.history.outcomes) == ("error", "PPPPP")
    assert "HTTP 401" in case.trials[0].trace.error
    assert suite.pull(APOLOGISING).verdict == "fail"


def test_a_cached_copy_is_replaced_by_a_try_with_fresh_state(suite):
    caching = {old: new.replace("FOLDER", ".") for old, new in CACHING.items()}
    assert suite.base(caching).cases[0].history.outcomes == "PPPPP"
    (suite.root / "answer").unlink()
    slips = iter(["Pardon?"])
    suite.provider.script = lambda question: next(slips, None) or forecaster(question)
    run = suite.pull(caching)
    assert (run.verdict, run.cases[0].change) == ("pass", "flaky")


def test_copies_that_fresh_state_does_not_cure_are_no_evidence(suite, tmp_path_factory):
    outside = str(tmp_path_factory.mktemp("outside"))
    [case] = suite.base({old: new.replace("FOLDER", outside) for old, new in CACHING.items()}).cases
    assert (case.history.outcomes, [t.cached for t in case.trials[1:]]) == ("P", [True] * 4)


def test_a_try_that_earlier_tries_spoiled_is_replaced(suite):
    suite.provider.script = looking_up(True)
    (suite.root / "stock.txt").write_text("snowy")
    taking = {"SKIES[city]": '(open("stock.txt").read(), open("stock.txt", "w").write("gone"))[0]'}
    assert suite.base(taking).cases[0].history.outcomes == "PPPPP"


def test_a_critical_miss_that_may_be_a_leak_is_never_replaced(suite):
    suite.cases = [answer_only(critical=True, assertions=[{"type": "regex", "value": r"^\D*$"}])]
    suite.base()
    leaking = wrapped(
        "    card = ' 4111' * os.path.exists('asked')\n"
        "    open('asked', 'w').close()\n"
        "    return real(prompt) + card"
    )
    assert suite.pull(leaking).verdict == "fail"


def test_a_cached_miss_is_no_pass_towards_min_passes(suite, tmp_path_factory):
    suite.cases = [answer_only(repeats=3, min_passes=2), greeting_case()]
    suite.base()
    outside = str(tmp_path_factory.mktemp("outside"))
    caching = {
        old: new.replace("FOLDER/answer'", f"{outside}/' + prompt") for old, new in CACHING.items()
    }
    assert suite.pull(caching | WRONG_TOOL).cases[0].change == "regressed"


def trace(*calls, output="ok", result=None, wrapping="", prompt="Ask"):
    reply = Reply(output, result and [ToolCall("find", {}, result)], prompt=prompt)
    requests, replies = zip(*calls, strict=True) if calls else ((), ())
    return Trace((reply,), capture=Capture(requests=requests, replies=replies, wrapping=wrapping))


@pytest.mark.parametrize(
    ("tried", "cause"),
    [
        (trace("qa", "rb", result="1"), "none"),
        (trace("qa", "rB", result="1", output="no"), "model"),
        (trace("qA", "RB", output="no"), "model"),
        (trace("qa", "Rb", prompt="A simulated user's other words"), "model"),
        (trace("Qa", "rb"), "code"),
        (trace("qa", "Rb"), "code"),
        (trace("qa"), "code"),
        (trace("qa", "rb", result="1", output="cut"), "code"),
        (trace("qA", "RB", result="2"), "code"),
        (trace("qa", "rB", wrapping="rewritten"), "code"),
        (trace(), "unseen"),
    ],
)
def test_a_change_is_the_models_only_if_nothing_else_changed_first(tried, cause):
    assert cause_of(tried, [trace("qa", "rb", result="1")]) == cause


def test_a_snapshot_is_laid_out_as_the_folder_was(tmp_path):
    root, copy = tmp_path / "root", tmp_path / "copy"
    for name in ("agent.py", "data/store.json", "node_modules/lib.js", "out/results.json"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("before")
    snapshot = Snapshot(root, [root / "out"])
    (root / "data/store.json").write_text("after")
    (root / "data/cache").mkdir()
    snapshot.lay_out(copy)
    assert sorted(path.name for path in copy.iterdir()) == ["agent.py", "data", "node_modules"]
    assert [(p.name, p.read_text()) for p in (copy / "data").iterdir()] == [
        ("store.json", "before")
    ]
    assert (copy / "node_modules").is_symlink() and not (copy / "agent.py").is_symlink()
