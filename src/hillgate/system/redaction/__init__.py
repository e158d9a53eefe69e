"""Everything that hillgate stores or shows passes through here."""

from hillgate.system.redaction.redactor import MASK, Redactor
from hillgate.system.redaction.variables import secret_arguments

__all__ = ["MASK", "Redactor", "secret_arguments"]
