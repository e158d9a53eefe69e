"""Does a piece of work once for each distinct JSON value."""

import functools
import marshal
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# Later versions also write down which parts are the same object, so equal values would differ.
_MARSHAL_VERSION = 2
_MOST_KEPT = 4096


def once_for_each(work: Callable[[Any], T]) -> Callable[[Any], T]:
    """Equal values share one result, so no caller may change it. 1, 1.0 and true are not equal."""
    results: dict[bytes, T] = {}

    @functools.wraps(work)
    def remembered(value: Any) -> T:
        try:
            key = marshal.dumps(value, _MARSHAL_VERSION)
        except ValueError:
            # It holds a type that is not built in.
            return work(value)
        if (result := results.get(key)) is None:
            if len(results) >= _MOST_KEPT:
                results.clear()
            result = results[key] = work(value)
        return result

    return remembered


def once_for_each_object(work: Callable[[Any], T]) -> Callable[[Any], T]:
    """Quicker, for values that never change and that `once_for_each` has made one object."""
    results: dict[int, tuple[T, Any]] = {}

    @functools.wraps(work)
    def remembered(value: Any) -> T:
        if (known := results.get(id(value))) is None:
            if len(results) >= _MOST_KEPT:
                results.clear()
            # Keeping the value keeps its id from being used again.
            known = results[id(value)] = work(value), value
        return known[0]

    return remembered
