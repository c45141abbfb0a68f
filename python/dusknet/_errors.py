"""The exceptions, and the library's messages in Python's terms."""

import re


class Error(Exception):
    """Any failure. The message is complete, and fit to show to a user."""


class BadType(Error, TypeError):
    """An argument is of the wrong type."""


class BadValue(Error, ValueError):
    """An argument has the wrong shape, or is out of range."""


class OutOfMemory(Error, MemoryError):
    """The model or its data does not fit in memory."""


def in_python_terms(message: str) -> str:
    """The library advises in the commands' flags, such as `--fit`. This gives keyword arguments."""
    message = message.replace("make GPU=1", "GPU=1 pip install .")
    start = r"(?<![^\s(])"  # so that a file's name is left alone
    message = re.sub(start + r"--set(?:: \[net\])? ", "", message)
    message = re.sub(start + r"--(fit|resume|all|force|coco|bgr)\b", r"\1=True", message)
    return re.sub(
        start + r"--(data|out|seed|names|size|mean|std|iou|points|antialias|keep-layers|max-drop|crop-fraction)\b"
        r"( (?=[-\d]|[A-Z]+\b))?",
        lambda flag: flag[1].replace("-", "_") + ("=" if flag[2] else ""),
        message,
    )
