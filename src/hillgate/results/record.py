"""The base of everything that is stored."""

import msgspec


class Record(msgspec.Struct, omit_defaults=True, gc=False):
    """Stored data. Records form trees, so the cycle collector need not track them."""
