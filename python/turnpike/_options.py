"""Checks keyword arguments, and gives them the form that native/settings.h reads."""

import operator
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from ._errors import invalid, listed, quoted, wrong_type

Settings = dict[str, Any]

# Here and in the other modules, a Literal has the order of the C++ enum that it stands for.
Backend = Literal["automatic", "highway", "jit"]
Isa = Literal["scalar", "sse4", "avx2", "avx512", "neon"]
Storage = Literal["f32", "f16", "bf16"]
Format = Literal["pytorch", "onnx", "keras"]
Layout = Literal["channels_first", "channels_last"]
ActivationKind = Literal[
    "identity",
    "relu",
    "sigmoid",
    "tanh",
    "hard_sigmoid",
    "softsign",
    "softplus",
    "leaky_relu",
    "thresholded_relu",
    "elu",
    "affine",
    "scaled_tanh",
    "gelu",
    "gelu_tanh",
    "silu",
    "hard_swish",
    "clamp",
    "selu",
]
Activation = ActivationKind | tuple[ActivationKind, float] | tuple[ActivationKind, float, float]


def choice(name: str, value: object, literal: object) -> int:
    choices = get_args(literal)
    if not isinstance(value, str) or value not in choices:
        refusal = invalid if isinstance(value, str) else wrong_type
        raise refusal(name, quoted(value), f"one of {listed(choices)}")
    return choices.index(value)


def integer(name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type(name, quoted(value), "an integer") from None
    if not -(2**63) <= number < 2**63:
        raise invalid(name, number, "a value that fits int64")
    return number


def real(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise wrong_type(name, quoted(value), "a number")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int | np.integer | np.bool_):
        raise wrong_type(name, quoted(value), "True or False")
    return bool(value)


def is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def activation_settings(name: str, value: Any) -> Settings:
    parts = value if is_sequence(value) else [value]
    if not 1 <= len(parts) <= 3:
        raise invalid(name, value, "a name, (name, alpha) or (name, alpha, beta)")
    constants = [real(name, part) for part in parts[1:]] + [None, None]
    kind = choice(name, parts[0], ActivationKind)
    return {"kind": kind, "alpha": constants[0], "beta": constants[1]}


def plan_settings(backend: Backend, max_isa: Isa | None, storage: Storage = "f32") -> Settings:
    return {
        "backend": choice("backend", backend, Backend),
        "max_isa": None if max_isa is None else choice("max_isa", max_isa, Isa),
        "storage": choice("storage", storage, Storage),
    }
