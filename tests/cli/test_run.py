"""`hillgate run`, as a real process with real, scripted agents."""

import os
import pty
import subprocess
import sys

import pytest

from tests.support.datasets import ECHO, echo_case

COUNTING = "import sys\nopen('calls', 'a').write('x')\nprint(sys.stdin.read())"


def test_a_regression_is_caught_and_named_in_every_file(project):
    dataset = project.dataset(echo_case("capital", "Lima"), echo_case("other"))
    base = project.hillgate("run", "--dataset", dataset, "--command", ECHO, "--out", "base")
    assert base.returncode == 0
    done = project.hillgate(
        "run", "--dataset", dataset, "--baseline", "base/results.json", "--", "sed", "s/Lima/Cusco/"
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "Failed: 1 regression\n  hillgate-results/results.json" in done.stdout
    assert project.cases()["capital"]["change"] == "regressed"
    assert "| Answer | `Lima` | `Cusco` |" in project.read("comment.md")
    assert "expected: Lima&#10;actual: Cusco" in project.read("junit.xml")
    assert "### Regressed (1)" in project.read("report.md")
    assert "capital" in project.read("report.html")


def test_results_have_the_fixed_keys(project):
    project.hillgate("run", "--dataset", project.dataset(echo_case("a", actual="a")))
    results = project.results()
    assert (results["format"], results["verdict"], results["metrics"]) == (3, "pass", {})
    assert results["routing"] == dict.fromkeys(["tp", "fp", "tn", "fn"], 0) | dict.fromkeys(
        ["precision", "recall", "fpr"]
    )
    assert {"id": "a", "status": "pass", "change": None, "scores": {}}.items() <= project.cases()[
        "a"
    ].items()


@pytest.mark.parametrize(
    "words", [["--command", "tr a b"], ["--command", "tr", "a", "b"], ["--", "tr", "-s", "a", "b"]]
)
def test_three_ways_to_give_the_command(project, words):
    dataset = project.dataset({**echo_case("x", "b"), "prompt": "a"})
    assert project.hillgate("run", "--dataset", dataset, *words).returncode == 0


def test_a_given_agent_beats_a_precomputed_answer(project):
    dataset = project.dataset(echo_case("a", actual="a"))
    assert project.hillgate("run", "--dataset", dataset, "--command", "echo no").returncode == 1


def test_no_agent_and_no_answer_is_an_error(project):
    done = project.hillgate("run", "--dataset", project.dataset(echo_case("a")))
    assert (done.returncode, project.cases()["a"]["status"]) == (1, "error")
    assert "no precomputed answer" in done.stdout


def test_a_missing_command_is_one_error(project):
    dataset = project.dataset(echo_case("a"), echo_case("b"))
    done = project.hillgate("run", "--dataset", dataset, "--command", "no-such-agent")
    assert (done.returncode, done.stderr.count("no-such-agent")) == (2, 1)


def test_validation_ends_before_any_command_runs(project):
    dataset = project.dataset(echo_case("a"), echo_case("a"))
    done = project.hillgate("run", "--dataset", dataset, "--command", project.agent(COUNTING))
    assert done.returncode == 2
    assert not (project.root / "calls").exists()


@pytest.mark.parametrize(
    ("flags", "calls", "status"), [([], 1, "skip"), (["--sandboxed"], 2, "pass")]
)
def test_risky_cases_run_only_when_sandboxed(project, flags, calls, status):
    dataset = project.dataset(echo_case("safe"), echo_case("risky", side_effect_risk="high"))
    project.hillgate("run", "--dataset", dataset, "--command", project.agent(COUNTING), *flags)
    assert (len(project.read("calls", ".")), project.cases()["risky"]["status"]) == (calls, status)
    assert ("side-effect risk did not run" in project.read("report.md")) == (status == "skip")


def test_cases_run_at_once(project):
    # Each answers only once all three have started.
    meeting = "sh -c 'read id; touch $id.here; until [ $(ls *.here | wc -l) = 3 ]; do sleep .05; done; echo $id'"  # noqa: E501
    dataset = project.dataset(*map(echo_case, "abc"))
    done = project.hillgate("run", "--dataset", dataset, "--command", meeting, "--retries", 0)
    assert done.returncode == 0


def test_stderr_stays_on_this_machine(project):
    agent = project.agent("import sys\nsys.exit('private' + ' detail')")
    done = project.hillgate("run", "--dataset", project.dataset(echo_case("a")), "--command", agent)
    assert "private detail" in done.stdout
    folder = project.root / "hillgate-results"
    assert [p.name for p in folder.iterdir() if "private detail" in p.read_text()] == ["report.md"]


def test_a_flag_beats_the_config_and_empty_means_unset(project):
    project.dataset(echo_case("a", actual="a"), echo_case("b", actual="?"))
    config = project.write("hillgate.yaml", "dataset: cases.json\nmin-pass-rate: 50%\n")
    statuses = [
        project.hillgate("run", "--config", config, *flags).returncode
        for flags in ([], ["--min-pass-rate", "0.9"], ["--min-pass-rate", ""])
    ]
    assert statuses == [0, 1, 0]


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        ("max-regresions: 1", [], "Did you mean 'max-regressions'?"),
        ("- retries", [], "maps option names to values"),
        ("github-token: x", [], "cannot be set in a config"),
        ("retries: some", [], "c.yaml: retries: 'some' will not do. Give a whole number"),
        ("", ["--min-pass-rate", "90"], "or a percentage, such as 90%"),
        ("", ["--min-pass-rate", "nan"], "a share from 0 to 1"),
        ("", ["--timeout-seconds", "0"], "above 0"),
        ("", ["--shard", "3/2"], "such as 2/8"),
        ("", ["--command", "echo 'open"], "quotes are closed"),
        ("", ["--repeats", "2", "--min-passes", "3"], "Raise repeats"),
        ("", ["--redact", "("], "not a regular expression"),
        ("", ["--case", "aa"], "Did you mean 'a'?"),
        ("", ["--as-baseline", "--case", "a"], "other cases' history"),
    ],
)
def test_a_bad_option_names_its_cure(project, config, flags, message):
    dataset = project.dataset(echo_case("a", actual="a"))
    done = project.hillgate(
        "run", "--dataset", dataset, "--config", project.write("c.yaml", config), *flags
    )
    assert done.returncode == 2
    assert message in done.stderr


def test_selecting_by_id_by_tag_and_by_last_failure(project):
    cases = [echo_case(id, actual=actual, tags=[tag]) for id, actual, tag in ("aax", "b?x", "ccy")]
    dataset = project.dataset(*cases)
    selected = []
    for flags in (["--case", "a", "--case", "c"], ["--tag", "x"], ["--failed"]):
        project.hillgate("run", "--dataset", dataset, *flags)
        selected.append("".join(project.cases()))
    assert selected == ["ac", "ab", "b"]


def test_reports_can_go_elsewhere(project):
    dataset = project.dataset(echo_case("a", actual="a"))
    project.hillgate(
        "run", "--dataset", dataset, "--junit-out", "x/j.xml", "--report-out", "y/r.md"
    )
    assert "<testcase" in project.read("j.xml", "x")
    assert "## Release gate" in project.read("r.md", "y")


def test_the_last_results_can_be_the_baseline_even_after_a_failed_start(project):
    flags = "--command", ECHO, "--baseline", "hillgate-results/results.json"
    project.hillgate("run", "--dataset", project.dataset(echo_case("a")), "--command", ECHO)
    assert project.hillgate("run", "--dataset", "missing.json", *flags).returncode == 2
    assert project.hillgate("run", "--dataset", "cases.json", *flags).returncode == 0
    assert project.cases()["a"]["change"] == "unchanged"


def test_the_reproduce_command_reproduces(project):
    dataset = project.dataset(echo_case("a"), echo_case("b c"), name="my cases.json")
    flags = "--command", "sed 's/b c/x/'", "--min-pass-rate", "60%", "--no-sandboxed"
    first = project.hillgate("run", "--dataset", dataset, *flags)
    command = project.read("comment.md").split("```sh\n")[1].splitlines()[0]
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"  # noqa: PTH120
    again = subprocess.run(
        command, shell=True, cwd=project.root, env={"PATH": path}, capture_output=True, text=True
    )
    assert again.returncode == 1
    assert again.stdout.splitlines()[:2] == first.stdout.splitlines()[:2]
    assert list(project.cases()) == ["b c"]


@pytest.mark.parametrize(("environ", "shown"), [({}, True), ({"CI": "true"}, False)])
def test_progress_shows_at_a_terminal_but_not_in_ci(project, environ, shown):
    dataset = project.dataset(echo_case("a"), echo_case("b"))
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "hillgate", "run", "--dataset", dataset, "--command", ECHO],
        cwd=project.root,
        env={"PATH": os.environ["PATH"], "TERM": "xterm"} | environ,
        stdout=terminal,
        stderr=terminal,
        check=True,
    )
    assert (b"0/2 Running cases" in os.read(screen, 65536)) == shown


def test_an_archive_watches_for_drift(project):
    dataset = project.dataset(echo_case("a"), echo_case("b"))

    def nightly(command, *flags):
        options = "--dataset", dataset, "--archive", "runs", "--command", command
        return project.hillgate("run", *options, *flags).returncode

    drifted = "sed s/b/x/"
    assert [nightly(ECHO), nightly(drifted), nightly(drifted), nightly(ECHO)] == [0, 1, 1, 0]
    nightly(drifted, "--as-baseline")
    assert nightly(drifted) == 0
    folders = sorted((project.root / "runs").iterdir())
    assert len(folders) == 6
    assert "over the last 6 base-branch runs" in (folders[-1] / "report.md").read_text()


def test_the_demo_catches_its_regression_and_says_that_it_is_scripted(project):
    done = project.hillgate("demo", "--out", "demo")
    assert done.returncode == 0
    assert "scripted" in done.stdout
    assert project.cases("demo/pull-request")["san-francisco"]["change"] == "regressed"
    [hunk] = project.results("demo/pull-request")["blame"]
    assert (hunk["path"], hunk["start"]) == ("prompt.txt", 3)
    story = "san-francisco", "names-the-city still passes", "these 2 cases", "by prompt.txt:3"
    assert sorted(story, key=done.stdout.index) == list(story)


def test_validate_names_the_format_and_warns_of_gaps(project):
    dataset = project.dataset(
        {"id": "a", "prompt": "Same"},
        {"id": "b", "prompt": "Same"},
        echo_case("c", actual="ghp_" + "a" * 36),
    )
    done = project.hillgate("validate", dataset)
    assert done.returncode == 0
    for part in ("3 cases", "Nothing checks", "duplicate prompt", "No case is critical", "secret"):
        assert part in done.stdout


def test_a_run_that_measured_nothing_is_told_the_cure(project):
    dataset = project.dataset({"prompt": "Hi", "expected": "HI"})
    assert "Fix: Set command" in project.hillgate("run", "--dataset", dataset).stdout
    skipped = project.hillgate("run", "--dataset", dataset, "--command", "cat")
    assert skipped.returncode == 1 and "or set reference-check" in skipped.stdout
