"""Proved hunks as they are stored: with their text only where that is safe to show."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from hillgate.results.blame import Blamed
from hillgate.studies.blame.hunks import ChangedFile, Hunk, lines_of
from hillgate.studies.blame.patches import patch_of
from hillgate.studies.blame.suspects import Suspect
from hillgate.system.redaction import Redactor
from hillgate.system.text import shorten

_DIFF_CHARS = 4000
_PATCH_CHARS = 200_000


class Screen(Struct, frozen=True):
    redactor: Redactor
    confidential: bool

    def blamed(self, hunk: Hunk, suspects: Sequence[Suspect]) -> Blamed:
        start, end, replacement = _place(hunk)
        text = b"".join([*hunk.before, *hunk.after]).decode()
        is_shown = self._may_show(hunk.file, f"{text}\n{replacement or ''}")
        signed = [f"-{line.decode().rstrip()}" for line in hunk.before]
        signed += (f"+{line.decode().rstrip()}" for line in hunk.after)
        return Blamed(
            self.redactor.text(hunk.file.path),
            start,
            end,
            tuple(s.case.id for s in sorted(suspects, key=lambda s: s.case.position)),
            _kind(hunk),
            diff=shorten("\n".join(signed), _DIFF_CHARS) if is_shown else "",
            replacement=replacement if is_shown and len(text) <= _DIFF_CHARS else None,
            restores_passing=all(suspect.is_about_passing for suspect in suspects),
            lists_dependencies=hunk.file.lists_dependencies,
        )

    def patch(self, hunks: Collection[Hunk]) -> str | None:
        files = sorted({hunk.file for hunk in hunks}, key=lambda file: file.path)
        parts = [patch_of(file, hunks) for file in files]
        for file, part in zip(files, parts, strict=True):
            # A binary patch hides what it restores.
            restored = "" if file.is_text else (file.base or b"").decode(errors="replace")
            quoted = "\n".join(line[1:] for line in part.split("\n"))
            if not self._may_show(file, f"{file.path}\n{file.base_path}\n{quoted}\n{restored}"):
                return None
        return "".join(parts) if sum(map(len, parts)) <= _PATCH_CHARS else None

    def _may_show(self, file: ChangedFile, text: str) -> bool:
        """A few lines of a longer secret can be recognised only in the whole file."""
        if self.confidential or self.redactor.text(text) != text:
            return False
        return not any(line in text for line in self._secret_lines(file))

    def _secret_lines(self, file: ChangedFile) -> Iterator[str]:
        for side in (file.base, file.own):
            whole = (side or b"").decode(errors="replace")
            lost = {*whole.splitlines()} - {*self.redactor.text(whole).splitlines()}
            yield from filter(str.strip, lost)


def _kind(hunk: Hunk) -> Literal["edited", "added", "deleted", "moved"]:
    if hunk.kind == "move":
        return "moved"
    return "added" if hunk.file.base is None else "deleted" if hunk.file.own is None else "edited"


def _place(hunk: Hunk) -> tuple[int, int, str | None]:
    """Its first and last line in the author's file, and what should stand there instead."""
    at, restored = hunk.own_at, list(hunk.before)
    if hunk.kind != "lines":
        return min(1, len(hunk.after)), len(hunk.after), None
    if hunk.after:
        return at + 1, at + len(hunk.after), b"".join(restored).decode()
    if not (lines := lines_of(hunk.file.own)):
        return 0, 0, None
    kept = [lines[at - 1], *restored] if at else [*restored, lines[0]]
    return max(at, 1), max(at, 1), b"".join(kept).decode()
