"""The one error that users are meant to see, and helpers to word it."""

import difflib
import traceback
from collections.abc import Iterable


class InputError(ValueError):
    """A problem with what the user supplied. The message names the cause and the next step."""


class ChoiceNeeded(InputError):
    """The input can be read in several ways, of which the user must name one."""

    def __init__(self, message: str, choices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.choices = list(choices)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message: `'a', 'b' and 3 more`."""
    quoted = [f"'{item}'" for item in items]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted)


def nearest(name: object, choices: Iterable[object]) -> str:
    """Quote the choices that are spelled most like `name`."""
    by_spelling = {str(choice).casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(name).casefold(), by_spelling, n=3, cutoff=0)
    return listing(by_spelling[spelling] for spelling in close)


def describe_fault(error: BaseException) -> str:
    """Where an unexpected error arose, without its message, which could quote a patient's data."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
