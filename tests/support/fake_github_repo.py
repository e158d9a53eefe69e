"""A git repository on the fake GitHub, with a scripted agent and the events that evaluate it."""

import copy
import itertools
import json
import subprocess
import sys
from dataclasses import dataclass

from tests.support.fake_github import OWN, REPOSITORY, TOKEN, FakeGitHub
from tests.support.fake_github_artifacts import runtime_token
from tests.support.fake_github_step import Step

# It answers from answers.json, so that a commit can break or fix any case.
AGENT = """
import json, os, sys
answers = json.load(open("answers.json")) | json.loads(os.environ.get("DRIFTED", "{}"))
for line in sys.stdin:
    request = json.loads(line)
    answer = answers.get(request["id"], "sunny in " + request["id"])
    if answer is None:
        sys.exit("stack trace of the agent")
    print(json.dumps({"output": answer}), flush=True)
"""
# It answers for Lima, then hangs while holding a lock on the file `alive`.
HANGING_AGENT = """
import fcntl, time
if "lima" not in input():
    fcntl.flock(alive := open("alive", "w"), fcntl.LOCK_EX)
    open("hanging", "w").close()
    time.sleep(600)
print("sunny")
"""
_GIT_SETTINGS = (
    "user.name=test",
    "user.email=test@example.invalid",
    "commit.gpgsign=false",
    # These spare work that no test needs.
    "core.fsync=none",
    "init.templateDir=",
    "maintenance.auto=false",
)
CITIES = ("lima", "oslo", "rome")


def dataset(ids=CITIES):
    check = [{"type": "contains", "value": "sunny"}]
    cases = [{"id": id, "prompt": f"Weather in {id}?", "assertions": check} for id in ids]
    return {"version": "1", "cases": cases}


def breaking(*ids):
    return {"answers.json": dict.fromkeys(ids, "Try my risotto")}


@dataclass
class Event:
    name: str
    payload: dict
    sha: str
    ref: str
    run: dict


class Repo:
    def __init__(self, folder):
        self._folder, self._origin = folder, folder / "origin"
        self._count = itertools.count(1)
        self._origin.mkdir()
        self.git("init", "--initial-branch=main")
        self.github = FakeGitHub(self.git)
        self.inputs = {
            "dataset": "cases.json",
            "command": f"{sys.executable} -S agent.py",
            "protocol": "jsonl",
            "concurrency": 1,
            "github-token": TOKEN,
        }
        self.commit({"agent.py": AGENT, "cases.json": dataset(), "answers.json": {}})

    def git(self, *args, cwd=None):
        command = ["git", *(f for setting in _GIT_SETTINGS for f in ("-c", setting)), *args]
        done = subprocess.run(command, cwd=cwd or self._origin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files=None, branch="main", start="main"):
        """Commits on a branch, which begins at `start` if it is new. None deletes a file."""
        if self.git("branch", "--list", branch):
            self.git("switch", branch)
        elif branch != "main":
            self.git("switch", "--create", branch, start)
        for name, content in (files or {}).items():
            path = self._origin / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                text = content if isinstance(content, str) else json.dumps(content, indent=1)
                path.write_text(text)
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--message", f"Change {next(self._count)}")
        return self.git("rev-parse", "HEAD")

    def on_branch(self, name, branch="main"):
        """An event for the branch's tip, such as schedule or workflow_dispatch."""
        sha = self.git("rev-parse", branch)
        run = self.github.add_run(name, branch, sha)
        return Event(name, {"repository": OWN}, sha, f"refs/heads/{branch}", run)

    def push(self, files=None, branch="main"):
        self.commit(files, branch)
        return self.on_branch("push", branch)

    def pull_request(self, files=None, number=1, base="main", source=OWN):
        """Opens or updates a pull request, and makes its test merge commit."""
        branch = f"change-{number}"
        head = self.commit(files, branch, start=base)
        self.git("switch", "--detach", base)
        self.git("merge", "--no-ff", "--message", "Merge", head)
        merge, ref = self.git("rev-parse", "HEAD"), f"refs/pull/{number}/merge"
        self.git("update-ref", ref, merge)
        label = f"{source['owner']['login']}:{branch}"
        self.github.pulls[number] = pull = {
            "number": number,
            "head": {"sha": head, "ref": branch, "label": label, "repo": source},
            # As on GitHub, this lags behind the base branch.
            "base": {"sha": self.git("merge-base", base, head), "ref": base, "repo": OWN},
        }
        payload = copy.deepcopy({"repository": OWN, "pull_request": pull})
        run = self.github.add_run("pull_request", branch, head, source)
        return Event("pull_request", payload, merge, ref, run)

    def stacked_on(self, lower, files=None):
        """The next layer of a stack, whose merge commit sits on that of the layer below."""
        below = lower.payload["pull_request"]
        event = self.pull_request(files, below["number"] + 1, base=below["head"]["ref"])
        self.git("switch", "--detach", lower.sha)
        self.git("merge", "--no-ff", "--message", "Merge", event.run["head_sha"])
        event.sha = self.git("rev-parse", "HEAD")
        self.git("update-ref", event.ref, event.sha)
        trunk = {"ref": "main", "sha": self.git("rev-parse", "main")}
        event.payload["pull_request"]["stack"] = {"size": 2, "position": 2, "base": trunk}
        return event

    def merge(self, pull):
        """Squashes a pull request into main, and gives the push."""
        self.git("switch", "main")
        self.git("merge", "--squash", pull.run["head_sha"])
        return self.push()

    def merge_group(self, files=None, pull=None):
        """Queues some files, or a pull request's change as one squashed commit."""
        branch = f"gh-readonly-queue/main/pr-{next(self._count) if pull else 1}"
        if pull:
            self.git("switch", "--create", branch, "main")
            self.git("merge", "--squash", pull.run["head_sha"])
        sha = self.commit(files, branch)
        event = self.on_branch("merge_group", branch)
        base = self.git("rev-parse", f"{sha}^")
        event.payload["merge_group"] = {"base_sha": base, "base_ref": "refs/heads/main"}
        return event

    def after(self, finished):
        """The workflow_run event that follows another event's run."""
        event = self.on_branch("workflow_run")
        event.payload["workflow_run"] = finished.run
        return event

    def step(self, event, attempt=1, env=None, **inputs):
        """A step that has not started yet, after a checkout of depth 1."""
        job = f"job-{next(self._count)}"
        self.github.artifacts.attempts[event.run["id"]] = attempt
        given = self.inputs | {name.replace("_", "-"): value for name, value in inputs.items()}
        variables = {
            "GITHUB_EVENT_NAME": event.name,
            "GITHUB_SHA": event.sha,
            "GITHUB_REF": event.ref,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{event.run['path']}@{event.ref}",
            "GITHUB_RUN_ID": str(event.run["id"]),
            "GITHUB_RUN_ATTEMPT": str(attempt),
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_API_URL": self.github.api.url,
            "ACTIONS_RESULTS_URL": f"{self.github.api.url}/",
            "ACTIONS_RUNTIME_TOKEN": runtime_token(event.run["id"], job),
            **{f"INPUT_{name.upper()}": str(value) for name, value in given.items()},
            **(env or {}),
        }
        step = Step(self._folder / job, event.payload, variables)
        self.git("init", cwd=step.workspace)
        self.git("fetch", "--depth=1", self._origin.as_uri(), event.sha, cwd=step.workspace)
        self.git("checkout", "--detach", event.sha, cwd=step.workspace)
        return step

    def run(self, event, **more):
        return self.step(event, **more).run()

    def baselines(self, name="hillgate-baseline"):
        return self.github.artifacts.finalized(name)

    def uploads(self, event):
        """The files of the event's artifacts, by artifact."""
        return {a.name: a.files for a in self.github.artifacts.finalized(run_id=event.run["id"])}
