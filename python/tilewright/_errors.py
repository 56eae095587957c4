"""What a failed call to the library raises."""

_ARGUMENT, _PROBLEM, _NOT_FOUND = 1, 2, 3


class Error(Exception):
    """A failure, with the library's sentence as its message and the C enumerator's name as `status`."""

    __module__ = "tilewright"

    def __init__(self, message: str, status: str = "TW_ERROR_ARGUMENT") -> None:
        super().__init__(message)
        self.status = status


class ArgumentError(Error, ValueError):
    """The problem, an array, a name or an option is not valid."""

    __module__ = "tilewright"


class UsageError(ArgumentError, TypeError):
    """An ArgumentError where numpy.einsum raises TypeError."""


class TracedError(ArgumentError, TypeError):
    """A framework must see this call, so it cannot run on the arrays' memory. Plans refuse it; the functions hand it to
    the module of that name in _frameworks."""

    framework = ""


def traced(framework: str, message: str) -> TracedError:
    error = TracedError(message)
    error.framework = framework
    return error


def error_class(status: int) -> type[Error]:
    return ArgumentError if status in (_ARGUMENT, _PROBLEM, _NOT_FOUND) else Error


def would_round(cause: str) -> ArgumentError:
    return ArgumentError(f"{cause}; to round the result, also pass out's type as dtype")
