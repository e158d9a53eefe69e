"""Reaches a repository from outside a workflow: from a laptop, or another CI system."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from hillgate.github.job import api_url
from hillgate.github.rest import Address, Rest
from hillgate.system.checkout import ask_git, output_of
from hillgate.system.errors import HillgateError
from hillgate.system.net.client import HttpClient

# A URL, or the user@host:path of scp.
_REMOTE = re.compile(
    r"(?:\w[\w+]*://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[/:]"
    r"(?:.*/)?(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
# The aliases that people give it in their SSH configs count too.
_GITHUB_HOST = re.compile(r"(ssh\.|www\.)?github(\.com)?([-_]\w+)*", re.IGNORECASE)
# In a fork's clone, the results are upstream's.
_PREFERRED_REMOTES = ("upstream", "origin")
_GH_SECONDS = 30


@contextmanager
def connect() -> Iterator[Rest]:
    environ = os.environ
    address = Address(api_url(environ), repository_of(environ))
    token = environ.get("GH_TOKEN") or environ.get("GITHUB_TOKEN") or _from_gh(address, environ)
    if not token.strip():
        raise HillgateError(
            "Reading results from GitHub needs a token. Set GH_TOKEN or GITHUB_TOKEN, "
            "or log in with 'gh auth login'."
        )
    with closing(HttpClient(environ)) as http:
        yield Rest(address, token.strip(), http, token_name=f"The token for {address.repository}")


def repository_of(environ: Mapping[str, str]) -> str:
    if named := environ.get("GITHUB_REPOSITORY"):
        return named
    listed = ask_git("remote", "--verbose")
    urls = dict(re.findall(r"^(\S+)\t(\S+) \(fetch\)", listed, re.MULTILINE))
    names = [name for name in (*_PREFERRED_REMOTES, *urls) if name in urls]
    remotes = [match for name in names if (match := _REMOTE.fullmatch(urls[name]))]
    # github.com may have a stranger's repository of the same name as one on another server.
    named_server = environ.get("GITHUB_API_URL") or environ.get("GITHUB_SERVER_URL")
    for remote in remotes:
        if named_server or _GITHUB_HOST.fullmatch(remote["host"]):
            return remote["repository"]
    raise HillgateError(
        "No git remote here is on github.com. Set GITHUB_REPOSITORY to OWNER/NAME, "
        "and for another GitHub server, GITHUB_API_URL."
    )


def _from_gh(address: Address, environ: Mapping[str, str]) -> str:
    # gh keeps a token for each host, and one host's must not go to another.
    host = urlsplit(address.api_url).netloc.removeprefix("api.")
    return output_of(["gh", "auth", "token"], env={**environ, "GH_HOST": host}, timeout=_GH_SECONDS)
