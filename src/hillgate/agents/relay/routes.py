"""The variables that send an SDK to the relay, and where each call would have gone without it."""

import contextlib
import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from dotenv.parser import parse_stream

from hillgate.agents.relay.interceptors import Blocked
from hillgate.agents.relay.providers import OTHER_KEYS, PROVIDERS, VERTEX, Provider
from hillgate.system.errors import HillgateError

HOST = "127.0.0.1"

_URL = re.compile(r"(?i)https?://([^/?#\s\[\]]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d+)?([/?#]|$)")
_HAS_VERSION = re.compile(r"(/openai|/upload)?/v\d|/api/")
_OWNERS = {name: provider for provider in PROVIDERS.values() for name in provider.variables}
# CrewAI takes the model from the first of these.
_MODEL_VARIABLES = ("MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME")
_SYNONYMS = {"ollama_chat": "ollama", "google": "gemini", "claude": "anthropic"}
_NO_PROXY = ("no_proxy", "NO_PROXY")


class Route(NamedTuple):
    variable: str
    upstream: str
    # What follows the upstream.
    path: str


def read_dotenv(folder: Path) -> dict[str, str]:
    """The variables that an agent may load for itself, unless they are set already."""
    with contextlib.suppress(OSError):
        if (path := folder / ".env").is_file():
            text = path.read_text("utf-8-sig", errors="replace")
            # `dotenv_values` would also log each line that it cannot parse.
            lines = parse_stream(io.StringIO(text))
            return {line.key: line.value for line in lines if line.key and line.value}
    return {}


class Routes:
    """The relay forwards only to an address that the user gave, or to a provider's own."""

    def __init__(self, environ: Mapping[str, str], dotenv: Mapping[str, str]) -> None:
        _require_urls(environ)
        # What the agent has once it has loaded its .env file.
        self.known = {**dotenv, **environ}
        self._given = {name: url for name in _OWNERS if (url := _upstream(name, self.known))}
        self._exported = {name: url for name, url in self._given.items() if name in environ}
        model = next(filter(None, map(self.known.get, _MODEL_VARIABLES)), "")
        prefix, _, self._model = model.partition("/")
        self._model_provider = _SYNONYMS.get(prefix, prefix) if self._model else "openai"

    def variables(self, base: str, more_keys: Collection[str] = ()) -> dict[str, str]:
        """Each URL ends as its upstream does, because clients decide by that how to go on."""
        held = {name for name, value in self.known.items() if value} | set(more_keys)
        urls: dict[str, str] = {}
        for name, provider in PROVIDERS.items():
            if held.isdisjoint(provider.variables) and self._may_be_used(name, held):
                urls |= dict.fromkeys(provider.variables, f"//{urlsplit(provider.url).netloc}")
        parts = {variable: urlsplit(url) for variable, url in (urls | self._exported).items()}
        return {name: f"{base}/{name}/{url.hostname}{url.path}" for name, url in parts.items()}

    def _may_be_used(self, name: str, held: set[str]) -> bool:
        """An agent may choose its provider by what is set, so no variable is set without cause."""
        provider = PROVIDERS[name]
        if name == "openai":
            # CrewAI would send this provider's key there, and the relay could not pass it on.
            return self._model_provider in PROVIDERS
        if name == "ollama":
            others = (other for other in PROVIDERS.values() if other is not provider)
            has_key = any(held.intersection(other.keys) for other in others)
            return self._model_provider == name or not has_key
        if name == "vertex":
            # Once it has an address, google-genai no longer looks these up.
            return {"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"} <= held
        return provider.is_usual or not held.isdisjoint(provider.keys)

    def resolve(
        self, variable: str, path: str, keys: Collection[str], headers: Collection[str], body: bytes
    ) -> Route | None:
        """`path` is all that follows the host in the URL that the variable was given."""
        if upstream := self._exported.get(variable):
            parts = urlsplit(upstream)
            prefix = parts.path.rstrip("/")
            if path.startswith(prefix):
                return Route(variable, upstream, path.removeprefix(prefix))
            return Route(variable, parts._replace(path="").geturl(), path)
        if not ((provider := _OWNERS.get(variable)) and provider.url):
            return None
        if provider is PROVIDERS["openai"]:
            provider = self._meant(path, keys, headers, body)
        for name in filter(self._given.__contains__, provider.variables):
            return Route(name, self._given[name], path)
        return Route(variable, _default_upstream(provider, path), path)

    def _meant(
        self, path: str, keys: Collection[str], headers: Collection[str], body: bytes
    ) -> Provider:
        """CrewAI takes OpenAI's variables, once they are set, for the address of any provider."""
        if "anthropic-version" in headers:
            return PROVIDERS["anthropic"]
        if "x-goog-api-key" in headers:
            return PROVIDERS["gemini"]
        for provider in PROVIDERS.values():
            held = {self.known.get(name) for name in provider.keys}
            start = provider.key_start
            if any(key in held or (start and key.startswith(start)) for key in keys):
                return provider
        for name in filter(OTHER_KEYS.fullmatch, self.known):
            if self.known[name] in keys:
                raise Blocked(
                    f"The agent sent {name} to the address that capture set for OpenAI, so the "
                    "call was not passed on. Give the agent that provider's address."
                )
        if self._model and f'"{self._model}"'.encode() in body:
            return PROVIDERS.get(self._model_provider, PROVIDERS["openai"])
        return PROVIDERS["ollama" if path.startswith("/api/") else "openai"]


def _default_upstream(provider: Provider, path: str) -> str:
    """Some clients add the API's version to a base URL, and others expect it to be there."""
    url = urlsplit(provider.url)
    region = re.search(r"/locations/(?!global/)([a-z\d-]+)/", path)
    if region and provider.url.startswith(VERTEX):
        is_continent = "-" not in region[1]
        host = f"aiplatform.{region[1]}.rep" if is_continent else f"{region[1]}-aiplatform"
        url = url._replace(netloc=f"{host}.googleapis.com")
    return (url._replace(path="") if _HAS_VERSION.match(path) else url).geturl()


def _upstream(variable: str, environ: Mapping[str, str]) -> str | None:
    """None leaves the variable as it is."""
    if not (url := environ.get(variable, "").strip()):
        return None
    if variable == "OLLAMA_HOST" and "://" not in url:
        url = f"http://{url}" if ":" in url else f"http://{url}:11434"
    if variable == "VERTEXAI_API_BASE" and "/models/" not in url:
        # LiteLLM completes this address only if it has no path, and the relay's has one.
        return None
    return url if _URL.match(url) else None


def _require_urls(environ: Mapping[str, str]) -> None:
    for variable, provider in _OWNERS.items():
        url = environ.get(variable, "").strip()
        if provider.is_usual and url and not _URL.match(url):
            raise HillgateError(
                f"capture cannot forward the agent's model calls, because {variable} is not "
                "an http:// or https:// URL. Correct it, or unset it."
            )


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
    """A proxy cannot reach this machine's loopback. Some clients use HTTPS_PROXY for every URL."""
    if not any(re.fullmatch("(?i)(https?|all)_proxy", name) for name in environ):
        return {}
    exempt = {name: environ.get(name) or environ.get(name.swapcase()) for name in _NO_PROXY}
    return {
        name: hosts if hosts == "*" else ",".join(filter(None, (hosts, HOST)))
        for name, hosts in exempt.items()
    }
