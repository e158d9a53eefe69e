"""What a step tells the runner: log lines, annotations, outputs and the step summary."""

import secrets
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from hillgate.system.text import log_safe, shorten

Level = Literal["notice", "warning", "error"]

SUMMARY_BYTES = 1024 * 1024
ANNOTATIONS_PER_LEVEL = 10
_ANNOTATION_CHARS = 4096


class StepLog:
    """Everything goes to stdout, so that the runner reads it in the order it was written."""

    def __init__(self, environ: Mapping[str, str], redact: Callable[[str], str]) -> None:
        self._environ = environ
        self._redact = redact

    def say(self, text: str) -> None:
        self._write(self._safe(text))

    def quote(self, text: str) -> None:
        """Shows text that others wrote, with workflow commands switched off as well."""
        token = secrets.token_hex(16)
        self._write(f"::stop-commands::{token}\n{self._safe(text)}\n::{token}::")

    def fold(self, title: str, text: str) -> None:
        self._write(f"::group::{_escape(self._safe(title))}")
        self.quote(text)
        self._write("::endgroup::")

    def annotate(
        self,
        level: Level,
        message: str,
        title: str = "hillgate",
        file: str = "",
        line: int = 0,
        end_line: int = 0,
    ) -> None:
        properties = {"title": title, "file": file, "line": str(line or "")}
        properties["endLine"] = str(end_line) if end_line > line else ""
        listed = ",".join(
            f"{name}={_escape(self._safe(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in properties.items()
            if value
        )
        shown = shorten(self._safe(message), _ANNOTATION_CHARS)
        self._write(f"::{level} {listed}::{_escape(shown)}")

    def set_outputs(self, outputs: Mapping[str, object]) -> None:
        end = secrets.token_hex(16)
        entries = (
            f"{name}<<{end}\n{value}\n{end}\n" if "\n" in str(value) else f"{name}={value}\n"
            for name, value in outputs.items()
        )
        self._append("GITHUB_OUTPUT", "".join(entries))

    def add_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown + "\n")

    def _append(self, variable: str, text: str) -> None:
        if not self._environ.get(variable):
            return
        try:
            with Path(self._environ[variable]).open("ab") as file:
                file.write(text.encode(errors="replace"))
        except OSError as error:
            self.annotate("warning", f"Could not write to {variable}: {error.strerror}.")

    def _safe(self, text: str) -> str:
        return log_safe(self._redact(text)).rstrip("\n")

    def _write(self, text: str) -> None:
        sys.stdout.buffer.write(f"{text}\n".encode())
        sys.stdout.flush()


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")
