import json

import pytest

from hillgate.system import globs
from tests.support.fake_github import FORK, WORKFLOW
from tests.support.fake_github_repo import breaking, dataset
from tests.support.fake_github_server import Reply

DOCS = {"docs/guide.md": "words"}


def store(repo, ignored="docs/**", files=None, **inputs):
    repo.inputs |= {"paths-ignore": ignored, **inputs}
    assert repo.run(repo.push(files)).status == 0


def ran(step):
    return step.outputs["total"] != "0"


def test_a_change_to_ignored_files_passes_with_no_setup_and_no_calls(repo, github):
    store(repo)
    repo.run(repo.pull_request(breaking("lima")))
    pull = repo.pull_request(DOCS | breaking())
    for event in (pull, repo.merge_group(DOCS)):
        step = repo.run(event, setup="touch ran", command="touch ran", fail_on="review")
        assert (step.status, step.outputs["verdict"], step.outputs["total"]) == (0, "pass", "0")
        assert not (step.workspace / "ran").exists()
        assert "paths-ignore" in step.summary
    [comment] = github.bodies()
    assert "no case ran" in comment
    assert ran(repo.run(repo.merge(pull)))


def test_one_other_file_or_a_rename_from_one_makes_it_run(repo):
    store(repo, files={"prompt.txt": "Be kind"})
    assert repo.run(repo.pull_request(DOCS | breaking("lima"))).status == 1
    assert ran(repo.run(repo.pull_request({"prompt.txt": None, "docs/p.md": "Be kind"}, 2)))


def test_what_hillgate_reads_is_never_ignored(repo):
    metric = {"name": "m", "custom_function_file": "metric.py"}
    files = {
        "evals/a.json": dataset(["lima"]),
        "evals/old/b.json": dataset(["oslo"]),
        "shared/gate.yml": json.dumps({"custom_metrics": [metric], "metrics": ["m"]}),
        "shared/metric.py": "def evaluate(instance): return 1",
    }
    store(repo, "**", files, dataset="evals", config="shared/gate.yml")
    changes = [
        {WORKFLOW: "on: push"},
        {"evals/new.json": dataset(["rome"])},
        {"evals/old/b.json": None},
        {"shared/gate.yml": files["shared/gate.yml"] + "\n"},
        {"shared/metric.py": "def evaluate(instance): return 2"},
        {"shared/helper.py": ""},
        {"evals/README.md": "words"},
    ]
    steps = [repo.run(repo.pull_request(change, n)) for n, change in enumerate(changes, 1)]
    assert [ran(step) for step in steps] == [True] * (len(changes) - 1) + [False]


@pytest.mark.parametrize("named", ["check", "metric"])
def test_a_module_that_the_users_grader_may_import_is_never_ignored(repo, named):
    source = "from lib.rules import fine\nevaluate = check = lambda *given: fine"
    cases, config = dataset(), {}
    if named == "check":
        cases["cases"][0]["assertions"] = [{"type": "python", "value": "checks/c.py:check"}]
    else:
        config = {"metrics": [{"name": "m", "custom_function": source}]}
    files = {"checks/c.py": source, "lib/rules.py": "fine = True", "lib/notes.md": ""}
    store(repo, "lib/", files | {"cases.json": cases, "gate.json": config}, config="gate.json")
    changes = [{"lib/rules.py": "fine = False"}, {"lib/rules.py": None}, {"lib/notes.md": "x"}]
    steps = [repo.run(repo.pull_request(change, n)) for n, change in enumerate(changes, 1)]
    assert ["No case ran: every" in step.log for step in steps] == [False, False, True]


def test_a_committed_baseline_and_a_linked_dataset_are_never_ignored(repo, tmp_path):
    (tmp_path / "origin/link.json").symlink_to("cases.json")
    repo.inputs |= {"paths-ignore": "*.json", "dataset": "link.json"}
    results = repo.run(repo.push()).results
    repo.commit({"base.json": results})
    changes = [{"base.json": json.dumps(results)}, {"cases.json": dataset(["lima"])}, {"x.json": 1}]
    pulls = [repo.pull_request(change, n) for n, change in enumerate(changes, 1)]
    assert [ran(repo.run(pull, baseline="base.json")) for pull in pulls] == [True, True, False]


def test_wider_globs_ask_for_review_and_do_not_yet_apply(repo):
    store(repo)
    step = repo.run(repo.pull_request({"notes.txt": "x"}), paths_ignore="docs/**\n*.txt")
    assert (ran(step), step.outputs["verdict"]) == (True, "review")
    assert "paths-ignore" in step.said("warning")


def test_it_runs_if_the_list_is_unknown_or_the_baseline_cannot_be_read(repo, github):
    store(repo)
    pull = repo.pull_request(DOCS)
    github.api.fail("/compare/|/files", Reply(404), times=2)
    assert ran(repo.run(pull))
    github.permissions.remove("actions: read")
    assert repo.run(pull, attempt=2).status == 2


def test_the_merge_job_passes_only_if_every_shard_skipped(repo):
    store(repo)
    pull = repo.pull_request(DOCS | {"docs/gate.yml": "max-errors: 9"})
    merge = {"mode": "merge", "dataset": "", "command": "", "paths_ignore": ""}
    assert repo.run(pull, shard="1/2").outputs["verdict"] == ""
    assert repo.run(pull, **merge).status == 2
    repo.run(pull, shard="2/2")
    assert repo.run(pull, **merge).outputs["verdict"] == "pass"
    assert "docs/gate.yml" in repo.run(pull, config="docs/gate.yml", **merge).said("error")


def test_a_forks_skip_is_relayed(repo, github):
    store(repo)
    pull = repo.pull_request(DOCS, source=FORK)
    repo.run(pull, comment="false")
    repo.run(repo.after(pull), mode="comment")
    assert "no case ran" in github.bodies()[0]


@pytest.mark.parametrize(
    ("listed", "matched", "others"),
    [
        (["*.md"], ["README.md"], ["docs/a.md", "READMEamd", "a.md\nx"]),
        (["**.md"], ["a.md", "docs/a/b.md"], ["a.mdx"]),
        (["**/README.md"], ["README.md", "a/README.md"], ["NOTREADME.md"]),
        (["./docs/"], ["docs/a/b"], ["docs2/a"]),
        (["docs/**", "!docs/prompts/**"], ["docs/a"], ["docs/prompts/a"]),
        (["v[0-9]?(x).txt"], ["v1a(x).txt"], ["vxa(x).txt"]),
    ],
)
def test_globs_read_as_a_workflows_do(listed, matched, others):
    assert [path for path in matched + others if globs.matches(path, listed)] == matched


@pytest.mark.parametrize(
    ("before", "now", "wider"),
    [
        ("", "a", True),
        ("a b", "b", False),
        ("docs/**", "docs/*.md", False),
        ("docs/*", "docs/**", True),
        ("docs/*", "docs/", True),
        ("*.md", "**.md", True),
        ("docs/** !docs/p", "docs/**", True),
        ("docs/** !docs/p", "!docs/p docs/**", True),
        ("docs/** !docs/p", "docs/** !docs/p !docs/q", False),
    ],
)
def test_what_widens_the_globs(before, now, wider):
    assert globs.widens(before.split(), now.split()) == wider
