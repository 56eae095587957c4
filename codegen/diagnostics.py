"""Errors and warnings in a compiler's form, collected so that one run reports them all."""

import difflib
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

MAX_ERRORS = 100
_MAX_QUOTED = 60
_MAX_LISTED = 24


class Location(NamedTuple):
    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    location: Location | None
    severity: Literal["error", "warning"]
    text: str

    def __str__(self) -> str:
        return f"{self.location or 'codegen'}: {self.severity}: {self.text}"


class InputError(Exception):
    """One mistake in what the user gave: its cause and, where there is one, the fix."""

    def __init__(self, location: Location | None, text: str) -> None:
        super().__init__(location, text)
        self.diagnostic = Diagnostic(location, "error", text)


class RefusedError(Exception):
    """The run cannot go on. The report says why."""


class Report:
    def __init__(self) -> None:
        self._diagnostics: dict[Diagnostic, None] = {}  # a list that several entries use reports its mistake once
        self._errors = 0
        self.notes: list[str] = []  # for the user, apart from a command's output

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(sorted(self._diagnostics, key=lambda item: (item.location is None, item.location or ())))

    def error(self, location: Location | None, text: str) -> None:
        diagnostic = Diagnostic(location, "error", text)
        self._errors += diagnostic not in self._diagnostics
        self._diagnostics[diagnostic] = None
        if self._errors == MAX_ERRORS:
            self._diagnostics[Diagnostic(None, "error", f"stopped after {MAX_ERRORS} errors")] = None
            raise RefusedError

    def fatal(self, location: Location | None, text: str) -> NoReturn:
        self.error(location, text)
        raise RefusedError

    def warning(self, location: Location | None, text: str) -> None:
        self._diagnostics[Diagnostic(location, "warning", text)] = None

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Records an InputError, and carries on after the block."""
        try:
            yield
        except InputError as error:
            self.error(error.diagnostic.location, error.diagnostic.text)

    def stop_on_errors(self) -> None:
        if self._errors:
            raise RefusedError


@contextmanager
def blaming(task: str) -> Iterator[None]:
    """Turns any other failure into an InputError, so that a user sees no traceback. `python3 -X dev` shows it."""
    try:
        yield
    except (InputError, RefusedError):
        raise
    except OSError as error:
        raise InputError(None, f"{error.filename or task}: {error.strerror or error}") from None
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error}, at {frame.filename}:{frame.lineno}"
        raise InputError(None, f"{task} met a fault in the generator ({cause}); please report it") from None


def quote(text: str) -> str:
    """The user's text, made short and safe to print."""
    return repr(text if len(text) <= _MAX_QUOTED else text[:_MAX_QUOTED] + "...")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def joined(words: Iterable[object], conjunction: str = "or") -> str:
    *rest, last = map(str, words)
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def nearest(word: str, choices: Iterable[str]) -> str | None:
    word = word[:_MAX_QUOTED].lower()
    close = difflib.get_close_matches(word, list(choices))
    return min(close, key=lambda choice: not choice.startswith(word), default=None)


def unknown(what: str, word: str, choices: Iterable[str], also: Iterable[str] = ()) -> str:
    """Says that `word` is not known, with the nearest of `choices` and `also`, or else with all of `choices`."""
    listed = list(choices)
    problem = f"unknown {what} {quote(word)}"
    if suggestion := nearest(word, [*listed, *also]):
        return f"{problem}; did you mean '{suggestion}'?"
    if len(listed) > _MAX_LISTED:
        listed[_MAX_LISTED:] = [f"one of {len(listed) - _MAX_LISTED:,} more"]
    return f"{problem}; use {joined(listed)}" if listed else problem
