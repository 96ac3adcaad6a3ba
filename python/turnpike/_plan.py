"""What all models and layers share."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from . import _native
from ._errors import error

P = TypeVar("P", bound="Plan")


class Plan:
    _native: _native.AudioStream | _native.NetworkStream | _native.RecurrentStream | _native.Layer
    # It returns None unless its argument is ready as it is. Each __call__ tries that first, so the
    # usual call runs no check in Python.
    _run: Callable[[object], Any]

    def _attach(self, native: Any) -> None:
        self._native = native
        self._run = native.runner()

    def describe(self) -> str:
        """Returns the kernels that were chosen, and why, for people to read."""
        return self._native.describe()

    @property
    def backend(self) -> str:
        """Is "jit" if any of the kernels is generated, or else "highway"."""
        return self._native.backend()

    @property
    def isa(self) -> str:
        """The instruction set that it runs on, such as "avx2"."""
        return self._native.isa()

    def __copy__(self: P) -> P:
        """Shares the weights. Any state is copied, and goes its own way from here."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        if not isinstance(self._native, _native.Layer):
            other._attach(self._native.copy())
        return other

    def __deepcopy__(self: P, memo: dict[int, object]) -> P:
        """The same as a plain copy, since the weights never change."""
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        message = f"cannot pickle {type(self).__name__}: make it in the process that runs it"
        raise error("unsupported", message, TypeError)
