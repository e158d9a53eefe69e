"""A developer's clone of the repository on the fake GitHub."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.fake_github import REPOSITORY, TOKEN


class Laptop:
    def __init__(self, repo, folder):
        self._repo, self.folder = repo, folder / "clone"
        repo.git("clone", "--origin=local", ".", self.folder)
        remote = f"git@github.example:{REPOSITORY}.git"
        repo.git("remote", "add", "origin", remote, cwd=self.folder)
        # It hides any real one.
        self.gh = folder / "gh"
        self.gh.write_text("#!/bin/sh\nexit 1")
        self.gh.chmod(0o755)

    def check_out(self, event):
        self._repo.git("fetch", "local", event.run["head_sha"], cwd=self.folder)
        self._repo.git("checkout", "--force", event.run["head_sha"], cwd=self.folder)

    def shell(self, command, **variables):
        path = [str(self.gh.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
        env = {
            "PATH": os.pathsep.join(path),
            "GITHUB_API_URL": self._repo.github.api.url,
            "GH_TOKEN": TOKEN,
        }
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=self.folder,
            env=env | variables,
            capture_output=True,
            text=True,
        )
        print(done.stdout, done.stderr)
        assert "hillgate has a bug" not in done.stderr
        return done
