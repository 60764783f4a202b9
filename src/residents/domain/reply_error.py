"""The ways in which a model's reply can fall short."""

from enum import StrEnum


class ReplyError(StrEnum):
    FORMAT = "format_violation"
    WRONG_FILE = "wrong_file"
    MISSING_CHANGE = "missing_change"
    UNRESOLVED_CHECK = "unresolved_check"
