"""The exceptions."""


class Error(Exception):
    """Any failure. The message is complete, and fit to show to a user."""


class BadType(Error, TypeError):
    """An argument is of the wrong type."""


class BadValue(Error, ValueError):
    """An argument has the wrong shape, or is out of range."""


class OutOfMemory(Error, MemoryError):
    """The model or its data does not fit in memory."""
