"""A workspace and a command check's script are eval files."""

from tests.support.fake_github_repo import dataset


def files():
    cases = dataset(["lima", "oslo"])
    cases["cases"][0]["workspace"] = "docs/shop"
    cases["cases"][1]["assertions"] = [{"type": "command", "value": "sh docs/check.sh"}]
    shop = {"docs/shop/a.md": "a", "docs/shop/deep/b.md": "b"}
    return {"cases.json": cases, "docs/check.sh": "true", **shop}


def test_paths_ignore_never_covers_them(repo):
    repo.inputs |= {"paths-ignore": "docs/**"}
    assert repo.run(repo.push(files())).status == 0
    changes = [{"docs/shop/deep/b.md": None}, {"docs/check.sh": ":"}, {"docs/guide.md": "words"}]
    steps = [repo.run(repo.pull_request(change, n)) for n, change in enumerate(changes, 1)]
    seen = [(step.outputs["verdict"], step.outputs["total"]) for step in steps]
    assert seen == [("review", "2"), ("review", "2"), ("pass", "0")]


def test_without_a_baseline_a_file_added_to_a_workspace_is_an_edit(repo):
    repo.commit(files())
    changes = [{"docs/shop/conftest.txt": "skip"}, {"docs/guide.md": "words"}]
    pulls = [repo.pull_request(change, n) for n, change in enumerate(changes, 1)]
    verdicts = [repo.run(pull, control="auto").outputs["verdict"] for pull in pulls]
    assert verdicts == ["review", "pass"]
