"""A connection pool over requests. It is slow to import, so the client imports it late."""

import contextlib
import ssl
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from hillgate.system.net.replies import NetworkError, StreamedReply, TimedOut

# Servers close an idle connection after 2 s or more, and a request that meets that is lost.
LONGEST_IDLE_SECONDS = 1.5
_CHUNK_BYTES = 64 * 1024

Server = tuple[str, str]


class Connections:
    """Each session serves one request at a time, so it holds one connection of known age."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._bundle = environ.get("REQUESTS_CA_BUNDLE") or environ.get("CURL_CA_BUNDLE")
        self._trust = _trusting(environ)
        self._proxies: dict[Server, dict[str, str]] = {}
        self._lock = threading.Lock()
        # With the time since which each is idle, the latest last.
        self._idle: defaultdict[Server, list[tuple[requests.Session, float]]] = defaultdict(list)

    def close(self) -> None:
        with self._lock:
            for sessions in self._idle.values():
                while sessions:
                    sessions.pop()[0].close()

    @contextlib.contextmanager
    def open(
        self, method: str, url: str, silence: float, netrc: bool = False, **more: Any
    ) -> Iterator[StreamedReply]:
        """`more` is as for requests.Request. Any one read may take `silence` seconds."""
        with _as_network_errors(silence):
            # Finding the proxy scans the whole environment, which takes longer than a request.
            if (server := urlsplit(url)[:2]) not in self._proxies:
                self._proxies[server] = requests.utils.get_environ_proxies(url)
            login = requests.utils.get_netrc_auth(url) if netrc else None
            request = requests.Request(method, url, auth=login, **more).prepare()
            session = self._take(server)
            # The session's own `send` would keep cookies, which carry one case's state into the
            # next, and follow redirects, which take keys to a host that the user did not name.
            response = session.get_adapter(url).send(
                request, True, silence, self._bundle or True, proxies=self._proxies[server]
            )
        with response:
            yield StreamedReply(response.status_code, response.headers, _chunks(response, silence))
        with self._lock:
            self._idle[server].append((session, time.monotonic()))

    def _take(self, server: Server) -> requests.Session:
        with self._lock:
            while self._idle[server]:
                session, since = self._idle[server].pop()
                if time.monotonic() - since < LONGEST_IDLE_SECONDS:
                    return session
                session.close()
        session = requests.Session()
        session.mount("https://", _TrustingAdapter(self._trust))
        return session


def _trusting(environ: Mapping[str, str]) -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE and SSL_CERT_DIR, which requests ignores. It adds the public roots."""
    context = urllib3.util.create_urllib3_context()
    for variable, parameter in (("SSL_CERT_FILE", "cafile"), ("SSL_CERT_DIR", "capath")):
        # A path that cannot be read matters only if a certificate then fails.
        with contextlib.suppress(KeyError, OSError):
            context.load_verify_locations(**{parameter: environ[variable]})
    return context


class _TrustingAdapter(requests.adapters.HTTPAdapter):
    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__()
        self._context = context

    def build_connection_pool_key_attributes(self, *given: Any, **named: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*given, **named)
        return host, {**pool, "ssl_context": self._context}


def _chunks(response: requests.Response, silence: float) -> Iterator[bytes]:
    with _as_network_errors(silence):
        while chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True):
            yield chunk


@contextlib.contextmanager
def _as_network_errors(silence: float) -> Iterator[None]:
    try:
        yield
    except (requests.Timeout, urllib3.exceptions.TimeoutError):
        raise TimedOut(silence) from None
    except requests.exceptions.SSLError as error:
        raise _tls_error(error) from None
    except (requests.ConnectionError, urllib3.exceptions.ProtocolError):
        raise NetworkError("the connection was refused or dropped", wait=0) from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        wait = None if isinstance(error, ValueError) else 0
        raise NetworkError(f"the request failed ({type(error).__name__})", wait) from None


def _tls_error(error: BaseException) -> NetworkError:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return NetworkError("the TLS handshake failed; check that the server speaks https", wait=0)
    return NetworkError(
        f"the server's TLS certificate is not trusted ({cause.verify_message.rstrip('.')}); for a "
        "private authority, set SSL_CERT_FILE to the path of its PEM file"
    )
