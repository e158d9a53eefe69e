"""The variables that send an SDK to the relay, and where the relay sends each one's calls."""

import contextlib
import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from dotenv.parser import parse_stream

from hillgate.system.errors import HillgateError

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


def set_by_dotenv(folder: Path) -> frozenset[str]:
    """The variables that an agent may load for itself, unless they are set already."""
    with contextlib.suppress(OSError):
        if (path := folder / ".env").is_file():
            text = path.read_text("utf-8-sig", errors="replace")
            # `dotenv_values` would also log each line that it cannot parse.
            lines = parse_stream(io.StringIO(text))
            return frozenset(line.key for line in lines if line.key and line.value)
    return frozenset()


def upstreams(environ: Mapping[str, str], own: Collection[str] = ()) -> dict[str, str]:
    """By variable, the only addresses that the relay forwards to.

    A default for one of the agent's `own` would send another provider's key to the wrong one.
    """
    found = {}
    for variable, (others, default) in _REDIRECTED.items():
        named = next((name for name in (variable, *others) if environ.get(name, "").strip()), None)
        default = "" if any(name in own for name in (variable, *others)) else default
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
