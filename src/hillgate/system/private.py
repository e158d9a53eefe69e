"""For a struct that holds a secret."""


class Private:
    """Its repr shows no field, so that no error or debugger's log can quote one."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"
