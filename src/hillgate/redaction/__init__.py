"""Everything that hillgate stores or shows passes through here."""

from hillgate.redaction.redactor import MASK, Redactor
from hillgate.redaction.variables import secret_arguments

__all__ = ["MASK", "Redactor", "secret_arguments"]
