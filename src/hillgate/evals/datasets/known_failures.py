"""A case's `known_failure` mark."""

import re
from datetime import date
from typing import Any

from hillgate.evals.datasets.drafts import FieldError
from hillgate.results.model import Case, KnownFailure
from hillgate.system.documents import spelling


def read_mark(written: Any, case: Case) -> KnownFailure | None:
    """`written` has passed the schema. A spreadsheet's column says "no" where there is none."""
    if written is None or spelling.boolean(written) is False:
        return None
    given = written if isinstance(written, dict) else {"reason": written}
    if spelling.boolean(given["reason"]) is True:
        raise FieldError("known_failure", "it needs a reason. Say why the case fails, in words.")
    if case.is_critical:
        raise FieldError(
            "known_failure", "a critical case always blocks. Remove this, or its critical mark."
        )
    return KnownFailure(given["reason"], _day(given["until"]) if "until" in given else None)


def _day(written: str) -> str:
    try:
        # Python 3.10 reads only this form, and later ones read more.
        if re.fullmatch(r"\d{4}-\d\d-\d\d", written):
            return date.fromisoformat(written).isoformat()
    except ValueError:
        pass
    raise FieldError("known_failure.until", f"'{written}' is no date. Write it as 2027-01-31.")
