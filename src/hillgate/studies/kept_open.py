"""Keeps the variants that were used last open, because workers are slow to start."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class KeptOpen(Generic[K, V]):
    def __init__(self, open: Callable[[K, ExitStack], V], most: int) -> None:
        self._open, self._most = open, most
        # The one used last is at the end.
        self._kept: dict[K, tuple[V, ExitStack]] = {}

    def get(self, key: K) -> V:
        with ExitStack() as stack:
            kept = self._kept.pop(key, None) or (self._open(key, stack), stack.pop_all())
        self._kept[key] = kept
        if len(self._kept) > self._most:
            self._kept.pop(next(iter(self._kept)))[1].close()
        return kept[0]

    def close(self) -> None:
        while self._kept:
            self._kept.popitem()[1][1].close()
