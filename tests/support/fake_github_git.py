"""What the fake GitHub reads from its git repository: archives and lists of changed files."""

import re
import tempfile
from pathlib import Path

_STATUSES = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


def tarball(git, commit):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "commit.tar.gz")
        git("archive", f"--prefix=acme-agent-{commit[:7]}/", f"--output={path}", commit)
        return path.read_bytes()


def lines_in_diff(git, base, head, path):
    """Those of `head`'s file that a review can comment on."""
    ranges = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", git("diff", f"{base}...{head}", "--", path))
    return {int(start) + n for start, count in ranges for n in range(int(count or 1))}


def changed_files(git, base, head):
    """What `head` has changed since it left `base`."""
    listed = git("diff", "--name-status", "--find-renames", "-z", f"{base}...{head}")
    fields, files = iter(listed.split("\0")[:-1]), []
    for status in fields:
        earlier = {"previous_filename": next(fields)} if status[0] == "R" else {}
        files.append({"filename": next(fields), "status": _STATUSES[status[0]], **earlier})
    return files
