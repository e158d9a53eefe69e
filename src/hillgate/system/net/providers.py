"""Where an OpenAI-compatible server wants a request, and how it wants the key."""

from urllib.parse import urlsplit

# Azure's dated API needs a version. This is the first generally available one with JSON schemas.
_AZURE_VERSION = "api-version=2024-10-21"


def address(base_url: str, path: str) -> str:
    """The base may already end in `path`, and its query is kept."""
    parts = urlsplit(base_url)
    query = parts.query
    if parts.path.startswith("/openai/deployments/") and "api-version=" not in query:
        query = f"{query}&{_AZURE_VERSION}".lstrip("&")
    whole = parts.path.rstrip("/").removesuffix(path) + path
    return parts._replace(path=whole, query=query).geturl()


def key_headers(base_url: str, key: str) -> dict[str, str]:
    headers = {"Authorization": f"Bearer {key}"}
    # Azure takes a key in its own header, and only a Microsoft Entra token, a JWT, as a bearer.
    is_azure = "api-version=" in base_url or "".join(base_url.split("/")[3:4]) == "openai"
    return {**headers, "api-key": key} if is_azure and not key.startswith("eyJ") else headers
