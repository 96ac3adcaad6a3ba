"""The package's exception, and the parts that its messages are made of."""

from collections.abc import Iterable
from typing import Any


class Error(Exception):
    """What Turnpike raises. `code` names the kind, and each kind is a built-in exception too:

    invalid_argument  ValueError, or TypeError for a value of the wrong type
    size_mismatch     ValueError
    limit_exceeded    ValueError
    unsupported       ValueError
    out_of_range      IndexError
    unreadable        OSError, or FileNotFoundError if the model's file is missing
    not_finite        FloatingPointError
    out_of_memory     MemoryError
    """

    code: str = "invalid_argument"


_BUILTINS: dict[str, type[Exception]] = {
    "out_of_range": IndexError,
    "unreadable": OSError,
    "not_finite": FloatingPointError,
    "out_of_memory": MemoryError,
}
_classes: dict[tuple[str, type[Exception]], type[Error]] = {}


def _error_class(code: str, builtin: type[Exception]) -> type[Error]:
    # Pickle cannot find these classes by name, and process pools send errors back through it.
    def reduce(self: Error) -> tuple[Any, ...]:
        return error, (code, str(self), builtin), vars(self)

    members = {"code": code, "__module__": "turnpike", "__reduce__": reduce}
    members["__str__"] = Exception.__str__  # KeyError's would put the message in quotes
    # MemoryError has an allocator of its own, which only the first base can bring.
    if builtin is MemoryError:
        return type("Error", (builtin, Error), members)
    return type("Error", (Error, builtin), members)


def error(code: str, message: str, builtin: type[Exception] | None = None) -> Error:
    """The extension calls this too."""
    key = code, _BUILTINS.get(code, ValueError) if builtin is None else builtin
    if key not in _classes:
        _classes[key] = _error_class(*key)
    return _classes[key](message)


def invalid(name: str, got: object, expected: str) -> Error:
    return error("invalid_argument", f"{name}: got {got}, expected {expected}")


def wrong_type(name: str, got: object, expected: str) -> Error:
    return error("invalid_argument", f"{name}: got {got}, expected {expected}", TypeError)


def wrong_shape(name: str, got: tuple[int, ...], expected: object) -> Error:
    return error("size_mismatch", f"{name}: got shape {list(got)}, expected {expected}")


def quoted(value: object) -> str:
    """The result can be printed even if the value stands for bytes that are not UTF-8."""
    if not isinstance(value, str):
        return repr(value)
    return '"' + value.encode(errors="backslashreplace").decode() + '"'


def listed(names: Iterable[object]) -> str:
    return ", ".join(map(quoted, names)) or "none"


def shape_text(*axes: object) -> str:
    return "[" + ", ".join(map(str, axes)) + "]"
