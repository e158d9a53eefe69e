"""Tells a model's fresh reply from a copy that a provider or a gateway kept."""

import re
import threading
from collections import defaultdict
from collections.abc import Mapping

# As in helicone-cache, cf-aig-cache-status and x-portkey-cache-status.
_CACHE_STATUS = re.compile(r"cache(-status)?$")
_HIT = re.compile(r"\bhit\b", re.IGNORECASE)


def says_cached(headers: Mapping[str, str]) -> bool:
    # LiteLLM's proxy names its key only on a hit.
    return bool(headers.get("x-litellm-cache-key")) or any(
        _CACHE_STATUS.search(name) and _HIT.search(value) for name, value in headers.items()
    )


class ReplyIds:
    """The ids of a run's live replies. Any thread may add one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._contents: dict[str, dict[str, set[object]]] = defaultdict(dict)

    def is_repeat(self, endpoint: str, id: str, content: object) -> bool:
        """Adds the id. A server's one constant id, or one that it reuses, is no sign of a cache."""
        with self._lock:
            ids = self._contents[endpoint]
            is_repeat = len(ids) > 1 and ids.get(id) == {content}
            ids.setdefault(id, set()).add(content)
        return is_repeat
