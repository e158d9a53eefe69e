"""`agent-body`: a JSON document with placeholders for the parts of a request."""

import json
import re
from collections.abc import Mapping
from typing import Any

from hillgate.agents.replies import as_text
from hillgate.system.errors import HillgateError

_NAMES = ("prompt", "messages", "session_id", "turn", "state")
_PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")
_STRING_OR_PLACEHOLDER = re.compile(rf'"(?:[^"\\]|\\.)*"|{_PLACEHOLDER.pattern}')


class BodyTemplate:
    """It is parsed before it is filled, so no prompt can change the document's shape."""

    def __init__(self, text: str) -> None:
        self.names = set(_PLACEHOLDER.findall(text))
        if unknown := sorted(self.names.difference(_NAMES)):
            known = ", ".join(f"{{{{{name}}}}}" for name in _NAMES)
            raise HillgateError(f"agent-body: {{{{{unknown[0]}}}}} is not known. Use {known}.")
        if not self.names & {"prompt", "messages"}:
            raise HillgateError(
                "agent-body never sends the prompt. Put {{prompt}} or {{messages}} in it; in a "
                "YAML config, inside quotes."
            )
        quoted = _STRING_OR_PLACEHOLDER.sub(lambda m: json.dumps(m[0]) if m[1] else m[0], text)
        try:
            self._document = json.loads(quoted)
        except (ValueError, RecursionError) as error:
            raise HillgateError(
                f"agent-body is not JSON: {getattr(error, 'msg', 'it nests too deeply')}. "
                'Write it like {"message": "{{prompt}}"}.'
            ) from None

    def fill(self, request: Mapping[str, Any]) -> Any:
        return _filled(self._document, {"state": {}, **request})


def _filled(value: Any, request: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, request) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, request) for item in value]
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return request[whole[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(request[found[1]]), value)
