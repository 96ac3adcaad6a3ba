"""Formulas, as PyTorch solves them in float64. Each is written once, in Python: PyTorch runs the
text, and the case file holds its syntax tree."""

import ast
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import tolerances
import torch
from by_pytorch import ACTIVATIONS, activate, wide
from problem import Problem, Shape
from tolerances import Tolerance
from torch.nn import functional

FUNCTIONS = "abs sign floor ceil round sqrt exp log erf sin cos atan minimum maximum where clamp"
NAMES = {name: getattr(torch, name) for name in FUNCTIONS.split()} | {
    name: functools.partial(activate, name) for name in ACTIVATIONS
}
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def tree(node: ast.expr) -> Any:
    """A number, an input's name, or [operation, operands...]."""
    match node:
        case ast.Constant(value) | ast.Name(value):
            return value
        case ast.UnaryOp(op, x):
            return [type(op).__name__, tree(x)]
        case ast.BinOp(x, op, y) | ast.Compare(x, [op], [y]):
            return [type(op).__name__, tree(x), tree(y)]
        case ast.Call(ast.Name(name), arguments):
            return [name, *map(tree, arguments)]
    raise ValueError(f"a formula cannot hold {ast.unparse(node)}")


def start(name: str, *texts: str) -> Problem:
    results = [tree(ast.parse(text, mode="eval").body) for text in texts]
    return Problem("formulas", name, "torch.formula", results=results)


def formula(name: str, tolerance: Tolerance, *texts: str, **inputs: Any) -> Problem:
    """An input is a shape, for seeded values between -3 and 3, or else the values themselves."""
    p = start(name, *texts)
    tensors = {
        key: wide(p.seeded(key, given, 3) if isinstance(given, tuple) else p.stored(key, given))
        for key, given in inputs.items()
    }
    shape = torch.broadcast_shapes(*(tensor.shape for tensor in tensors.values()))
    results = (eval(text, NAMES | tensors).double().expand(shape) for text in texts)
    return p.solved(tolerance, **{str(i): result for i, result in enumerate(results)})


def spread(low: float, high: float, count: int = 90) -> list[float]:
    return list(np.random.RandomState(1).uniform(low, high, count))


def functions() -> Iterator[Problem]:
    exact = tolerances.EXACT
    halves = [0.5, 1.5, 2.5, -0.5, -2.5, 0.49999997, 8388607.5, 8388609, -3e9, 1e30]
    x = [*EDGES, *halves, *spread(-4, 4, 22)]
    yield formula("rounding", exact, "floor(x)", "ceil(x)", "round(x)", "abs(x)", "-x", x=x)
    yield formula("sign", exact, "sign(x)", x=x[1:])
    # A column against a row meets every pair.
    few = [*EDGES, 1.0, -2.5, 0.3, 7.0]
    pairs: dict[str, Any] = {"x": [[value] for value in few], "y": few}
    yield formula("arithmetic", exact, "x + y", "x - y", "x * y", "x / y", **pairs)
    yield formula("extremes", exact, "minimum(x, y)", "maximum(x, y)", **pairs)
    signs = ["<", "<=", ">", ">=", "==", "!="]
    yield formula("comparisons", exact, *(f"x {sign} y" for sign in signs), **pairs)
    yield formula("where", exact, "where(x < y, x, 2)", "where(x != 0, y, x)", **pairs)
    yield formula("clamp", exact, "clamp(x, -1.5, 0.25)", x=x)

    scales = [*EDGES, -1, 1, 1.0001, 0.9999, 1e-37, 3e38, *np.exp(spread(-30, 30))]
    yield formula("sqrt", exact, "sqrt(x)", x=scales)
    yield formula("log", tolerances.FUNCTION, "log(x)", x=[*scales, *spread(0.5, 2, 30)])
    yield formula("exp", tolerances.FUNCTION, "exp(x)", x=[*EDGES, 89, -200, *spread(-85, 85)])
    small = [*EDGES, 1e-20, -1e-5, 1e-3, 1e10]
    yield formula("erf", tolerances.FUNCTION, "erf(x)", x=[*small, *spread(-4.5, 4.5)])
    yield formula("atan", tolerances.FUNCTION, "atan(x)", x=[*small, *np.sinh(spread(-5, 5))])
    angles = [*EDGES, np.pi, np.pi / 2, *spread(-7, 7, 50), *spread(-1e4, 1e4, 50)]
    yield formula("sin_cos", tolerances.SINE, "sin(x)", "cos(x)", x=angles)
    bases = [[base] for base in [*EDGES, 1, -1, -2.5, 0.3, -0.3, 7, 1000]]
    exponents = [*EDGES, 1, -1, 2, 3, -3, -4, 0.5, -0.5, 1.7, 11]
    yield formula("pow", tolerances.POWER, "x ** y", x=bases, y=exponents)
    constants = ["x ** 2", "x ** 3", "x ** 0.5", "x ** -1", "x ** 0.3", "2 ** x"]
    # For an exponent of 0.5 PyTorch takes the square root, which is NaN at -inf.
    yield formula("pow_constants", tolerances.POWER, *constants, x=[np.nan, 0, *spread(-2, 9, 30)])
    for name in ACTIVATIONS:
        x = [np.nan, 0, 3, -3, 6, *spread(-8, 8, 70)]
        yield formula(name, tolerances.ACTIVATION, f"{name}(x)", x=x)


def layers() -> Iterator[Problem]:
    def layer(name: str, *texts: str, **shapes: Shape) -> Problem:
        return formula(name, tolerances.FORMULA, *texts, **shapes)

    yield layer("row", "x * sigmoid(x + bias)", x=(5, 37), bias=(37,))
    yield layer("column", "(x - mean) * scale", x=(7, 19), mean=(7, 1), scale=(7, 1))
    yield layer("scalar", "a + t * (b - a)", a=(83,), b=(83,), t=())
    yield layer("only_scalars", "a * b + 1", a=(), b=(1, 1))
    yield layer("outer", "x * y + z", x=(3, 1, 5), y=(4, 1), z=(2, 1, 1, 1))
    yield layer("short_rows", "x * scale + shift", x=(45, 2), scale=(2,), shift=(45, 1))
    yield layer("alternating", "x - y", x=(2, 1, 3, 1, 2), y=(3, 1, 4, 1))
    yield layer("gate", "tanh(a) * sigmoid(b)", a=(3, 70), b=(3, 70))
    yield layer("gelu_by_erf", "0.5 * x * (1 + erf(x * 0.70710678))", x=(101,))
    yield layer("snake", "x + sin(a * x) ** 2 / (abs(a) + 0.5)", x=(4, 33), a=(4, 1))
    yield layer("log_magnitude", "log(sqrt(re * re + im * im) + 0.001)", re=(65,), im=(65,))
    yield layer("complex", "a * c - b * d", "a * d + b * c", a=(3, 17), b=(3, 17), c=(17,), d=(17,))
    yield layer("smaller_result", "x + bias", "exp(bias)", x=(3, 21), bias=(21,))

    p = start("prelu", "where(x < 0, slope * x, x)")
    x, slope = wide(p.seeded("x", (2, 5, 3, 7))), wide(p.seeded("slope", (5, 1, 1)))
    yield p.solved(tolerances.EXACT, **{"0": functional.prelu(x, slope.flatten())})


def problems() -> Iterator[Problem]:
    yield from functions()
    yield from layers()
