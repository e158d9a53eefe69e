"""Hunks and patches, held to real git."""

import os
import random
import shutil
import subprocess

import pytest

from hillgate.studies.blame import changes
from hillgate.studies.blame.findings import Screen
from hillgate.studies.blame.hunks import ChangedFile, hunks_of, undone
from hillgate.system.redaction import Redactor

SCREEN = Screen(Redactor({}), confidential=False)
PROMPT = "".join(f"Rule {n}.\n" for n in range(9))


def write(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def read(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def hunks_between(base, checkout, branch=None):
    names = changes.committed_names(checkout, base, branch)
    return [h for f in changes.changed_files(names, checkout, base, branch) for h in hunks_of(f)]


def applied(patch, root):
    environ = os.environ | {"GIT_CEILING_DIRECTORIES": str(root.parent)}
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=root, env=environ, check=True)
    return read(root)


def edit(before, after, own=None):
    file = ChangedFile("a.txt", "a.txt", before.encode(), after.encode(), (own or after).encode())
    return list(hunks_of(file))


def test_git_applies_the_patch_of_every_kind_of_change(tmp_path):
    pairs = {
        "crlf.txt": ("a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n"),
        "no end.txt": ("a\nb", "a\nc"),
        "gains end.txt": ("a", "a\n"),
        'ünï "code".txt': ("\ufeffé\n", "\ufeffè\u2028x\x0cy\n"),
        "emptied.txt": ("-- a\n", ""),
        "binary.bin": (random.Random(1).randbytes(300), b"\0\1"),
        "latin1.txt": ("é\n".encode("latin-1"), "è\n".encode("latin-1")),
        "utf16.txt": ("a\n".encode("utf-16"), "b\n".encode("utf-16")),
    }
    gone = {"gone.txt": "bye\n", "gone.bin": b"\0", "old/p.txt": PROMPT, "was.txt": "x\n"}
    new = {"new/n.txt": "hi\n", "new.bin": b"\0\2", "empty": "", "is.txt": "x\n"}
    new["new/p.txt"] = PROMPT.replace("4", "four")
    base = write(tmp_path / "base", gone | {name: pair[0] for name, pair in pairs.items()})
    own = write(tmp_path / "own", new | {name: pair[1] for name, pair in pairs.items()})
    hunks = hunks_between(base, own, own)
    assert [h.kind for h in hunks if h.file.path == "new/p.txt"] == ["move", "lines"]
    assert applied(SCREEN.patch(hunks), shutil.copytree(own, tmp_path / "all")) == read(base)

    [line] = [h for h in hunks if h.file.path == "new/p.txt" and h.kind == "lines"]
    assert read(own) | {"new/p.txt": PROMPT.encode()} == applied(SCREEN.patch([line]), own)


def test_edits_two_lines_apart_are_undone_one_by_one():
    first, second = edit(PROMPT, PROMPT.replace("2", "two").replace("4", "four"))
    assert undone(first.file, [second])[1].decode() == PROMPT.replace("2", "two")


@pytest.mark.parametrize(
    ("after", "place"),
    [
        (PROMPT.replace("Rule 3.\n", "New.\nMore.\n"), (4, 5, "Rule 3.\n")),
        (PROMPT + "New.\n", (10, 10, "")),
        (PROMPT.replace("Rule 3.\n", ""), (3, 3, "Rule 2.\nRule 3.\n")),
        (PROMPT.replace("Rule 0.\n", ""), (1, 1, "Rule 0.\nRule 1.\n")),
    ],
)
def test_the_replacement_of_the_named_lines_restores_the_file(after, place):
    blamed = SCREEN.blamed(*edit(PROMPT, after), [])
    assert (blamed.start, blamed.end, blamed.replacement) == place


def test_lines_are_counted_on_the_branch_and_generated_ones_are_no_hunks():
    own = PROMPT.replace("6", "six")
    tested = "From main.\n" + own.replace("Rule 2.", "Filled in by a build step.")
    [hunk] = edit("From main.\n" + PROMPT, tested, own)
    assert SCREEN.blamed(hunk, []).start == 7
    assert undone(hunk.file, [hunk], own=True)[1].decode() == PROMPT


def test_ignored_and_generated_files_never_count(tmp_path):
    ignored = (".env", "dist/agent.js", "app/token.json", "app/deep/run.log", "node_modules/a.js")
    rules = {".gitignore": "\ufeff/dist/\r\n*.log \r\n", "app/.gitignore": "token.json"}
    base = write(tmp_path / "base", rules | dict.fromkeys([*ignored, "app/p.txt"], "old\n"))
    later = dict.fromkeys([*ignored, "app/p.txt", "gha-creds-1.json"], "new\n")
    checkout = write(tmp_path / "checkout", rules | later)
    assert [hunk.file.path for hunk in hunks_between(base, checkout)] == ["app/p.txt"]


def test_a_secret_leaves_only_the_place():
    body = "".join(f"{letter * 64}\n" for letter in "ABCDEFGHIJK")
    key = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    [inside] = edit(key, key.replace("F" * 64, "Z" * 64))
    blamed = SCREEN.blamed(inside, [])
    assert (blamed.start, blamed.diff, blamed.replacement) == (7, "", None)
    assert SCREEN.patch([inside]) is None

    token = f"token = ghp_{'a' * 36}\n"
    [beside] = edit(token + "a\n", token + "b\n")
    assert (SCREEN.blamed(beside, []).diff, SCREEN.patch([beside])) == ("-a\n+b", None)
