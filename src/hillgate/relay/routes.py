"""The variables that send an SDK to the relay, and where the relay sends each one's calls."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from hillgate.errors import HillgateError

HOST = "127.0.0.1"

# Each variable, the others that may name its upstream, and the provider's own address.
_REDIRECTED = {
    "OPENAI_BASE_URL": (("OPENAI_API_BASE",), "https://api.openai.com/v1"),
    "OPENAI_API_BASE": (("OPENAI_BASE_URL",), "https://api.openai.com/v1"),
    "ANTHROPIC_BASE_URL": (
        ("ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"),
        "https://api.anthropic.com",
    ),
    "GOOGLE_GEMINI_BASE_URL": ((), "https://generativelanguage.googleapis.com"),
    # These have no one default, or only outrank one above, so they are left unset if they are.
    "ANTHROPIC_API_URL": ((), ""),
    "ANTHROPIC_API_BASE": ((), ""),
    "GOOGLE_VERTEX_BASE_URL": ((), ""),
    "AZURE_OPENAI_ENDPOINT": ((), ""),
}
VARIABLES = tuple(_REDIRECTED)


def upstreams(environ: Mapping[str, str]) -> dict[str, str]:
    """By variable, the only addresses that the relay forwards to."""
    found = {}
    for variable, (others, default) in _REDIRECTED.items():
        named = next((name for name in (variable, *others) if environ.get(name, "").strip()), None)
        if url := _checked(named, environ[named].strip()) if named else default:
            found[variable] = url
    return found


def target(variable: str, upstream: str, path: str, query: str) -> str:
    """The URL that the SDK would have called without the relay."""
    base = urlsplit(upstream)
    prefix = base.path.rstrip("/")
    # Anthropic's own SDKs add /v1 to the base URL, and others expect the base URL to have it.
    if variable.startswith("ANTHROPIC") and prefix.endswith("/v1") and path.startswith("/v1/"):
        prefix = prefix.removesuffix("/v1")
    elif variable.startswith("ANTHROPIC") and not prefix and path.startswith("/messages"):
        prefix = "/v1"
    joined = "&".join(filter(None, (base.query, query)))
    return base._replace(path=prefix + path, query=joined, fragment="").geturl()


def past_proxies(environ: Mapping[str, str]) -> dict[str, str]:
    """A proxy cannot reach this machine's loopback."""
    if not any(re.fullmatch("(?i)(http|all)_proxy", name) for name in environ):
        return {}
    exempt = environ.get("no_proxy") or environ.get("NO_PROXY")
    hosts = exempt if exempt == "*" else ",".join(filter(None, (exempt, HOST)))
    return {"no_proxy": hosts, "NO_PROXY": hosts}


def _checked(variable: str, url: str) -> str:
    if not re.match(r"(?i)https?://([^/?#\s\[\]]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d+)?([/?#]|$)", url):
        raise HillgateError(
            f"capture cannot forward the agent's model calls, because {variable} is not an "
            "http:// or https:// URL. Correct it, or unset it."
        )
    return url
