"""Turns what a caller gives into arrays that the extension can read in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import error, invalid, wrong_shape, wrong_type

Array = NDArray[Any]
Floats = NDArray[np.float32]


def numbers(name: str, value: Any) -> Array:
    """An array of real numbers or booleans, in any type and layout."""
    # PyTorch gives NumPy a layer's parameters only once they are detached.
    if getattr(value, "requires_grad", False):
        value = value.detach()
    mask = getattr(value, "mask", None)
    if mask is not None and isinstance(value, np.ndarray) and np.any(mask):
        raise invalid(name, "masked values", "a number in every place")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as cause:
        builtin = TypeError if isinstance(cause, TypeError) else ValueError
        raise error("invalid_argument", f"{name}: {cause}", builtin) from None
    # The other test lets in the types that packages add to NumPy, such as bfloat16.
    if array.dtype.kind not in "biuf" and not np.can_cast(array.dtype, np.float64):
        got = array.dtype if array.ndim or array.dtype != object else type(value).__name__
        raise wrong_type(name, got, "an array of real numbers")
    return array


def _contiguous(array: Array, dtype: Any) -> Array:
    result = np.asarray(array, dtype, order="C")
    return result if result.flags.aligned else result.copy()


def floats(name: str, value: object) -> Floats:
    return _contiguous(numbers(name, value), np.float32)


def converted(name: str, value: object, dtype: np.dtype[Any]) -> Array:
    """Only a float may be rounded: integers and booleans must keep their values."""
    array = numbers(name, value)
    if dtype.kind != "f" and array.size and not np.can_cast(array.dtype, dtype):
        if array.dtype.kind not in "iu":
            raise wrong_type(name, array.dtype, str(dtype))
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        for extreme in (int(array.min()), int(array.max())):
            if not least <= extreme <= most:
                raise invalid(name, extreme, f"a value that fits {dtype}")
    return _contiguous(array, dtype)


def audio(name: str, value: object) -> Floats:
    """Integers of up to 32 bits are PCM, whose full scale becomes 1."""
    array = numbers(name, value)
    samples = _contiguous(array, np.float32)
    if array.dtype.kind not in "iu" or array.itemsize > 4:
        return samples
    # Where NumPy gives Python's own integers 32 bits, they are still plain numbers.
    if isinstance(value, int | list | tuple) and array.dtype == np.dtype(int):
        return samples
    samples *= np.float32(2.0 ** (1 - 8 * array.itemsize))
    if array.dtype.kind == "u":
        samples -= np.float32(1)
    return samples


def with_shape(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise wrong_shape(name, array.shape, list(shape))
    return array


def read_only(array: Array) -> Array:
    """For a copy of a state, which a caller could mistake for the state itself and write to."""
    array.flags.writeable = False
    return array
