"""The keys in an agent's requests, and stand-ins for those that a fork does not get."""

import re
from collections.abc import Collection, Iterable, Mapping

from hillgate.agents.relay.calls import ModelRequest
from hillgate.agents.relay.matching import credentials

PLACEHOLDER = "hillgate-has-no-key"

_USUAL = (
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "AZURE_OPENAI_API_KEY",
)
# A shorter key is a dummy, and may well be a word in an answer.
_SHORTEST_KEY = 16
_KEY_NAME = re.compile(r"\w*(KEY|TOKEN|SECRET)\w*", re.IGNORECASE)


def key_variables(requests: Iterable[ModelRequest], environ: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the variables that the agent may need in order to start."""
    sent = {key for request in requests for key in credentials(request)}
    held = (name for name, value in environ.items() if value and (value in sent or name in _USUAL))
    return tuple(sorted(filter(_KEY_NAME.fullmatch, held)))


def placeholders(recorded: Collection[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Only for keys that the base had: an agent may choose its provider by the key that is set.

    With no record of those, an empty variable is the sign of a secret that was withheld.
    """
    wanted = filter(_KEY_NAME.fullmatch, recorded) if recorded else environ.keys() & _USUAL
    return {name: PLACEHOLDER for name in wanted if not environ.get(name)}


def secrets_in(request: ModelRequest) -> list[str]:
    return [key for key in credentials(request) if len(key) >= _SHORTEST_KEY]


def lacks_key(request: ModelRequest) -> bool:
    return any(PLACEHOLDER in value for value in (request.query, *request.headers.values()))
