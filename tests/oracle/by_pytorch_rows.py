"""Reductions along any axis, log-softmax, RMS norm and embedding bags with offsets, as PyTorch
solves them in float64."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tolerances
import torch
from by_pytorch import wide
from problem import Problem
from torch.nn import functional


def reductions() -> Iterator[Problem]:
    shapes = [("last", (5, 203), -1), ("middle", (2, 23, 37), 1), ("narrow", (300, 3), 0)]
    for op in ["sum", "mean", "amax", "amin", "argmax", "argmin"]:
        adds = op in ["sum", "mean"]
        for name, shape, axis in shapes:
            p = Problem("rows", f"{op}_{name}", "torch." + op, axis=axis)
            y = getattr(torch, op)(wide(p.seeded("X", shape, center=0.5)), axis)
            yield p.solved(tolerances.SUM if adds else tolerances.EXACT, Y=y)
        for axis in [] if adds else [0, 1]:
            p = Problem("rows", f"{op}_ties_{axis}", "torch." + op, axis=axis)
            values, shares = [np.nan, np.inf, -np.inf, -1, 2], [0.04, 0.03, 0.03, 0.45, 0.45]
            x = wide(p.stored("X", p.random("X").choice(values, (9, 19), p=shares)))
            yield p.solved(tolerances.EXACT, Y=getattr(torch, op)(x, axis))


def normalisations() -> Iterator[Problem]:
    for name, shape, axis in [("rows", (3, 70), -1), ("middle", (2, 5, 19), 1)]:
        p = Problem("rows", "log_softmax_" + name, "torch.log_softmax", axis=axis)
        x = wide(p.seeded("X", shape, spread=8, center=100))
        yield p.solved(tolerances.LOG_SOFTMAX, Y=torch.log_softmax(x, axis))
    # The softmax of the first row is too small for float32, and its logarithm is not.
    p = Problem("rows", "log_softmax_far", "torch.log_softmax")
    x = wide(p.stored("X", [[0, -200, -150, 1], [-np.inf, 2, 3, -np.inf], [1, np.nan, 2, 3]]))
    yield p.solved(tolerances.LOG_SOFTMAX, Y=torch.log_softmax(x, -1))

    p = Problem("rows", "rms_norm", "torch.rms_norm", epsilon=1e-6)
    x, scale = wide(p.seeded("X", (3, 70), center=0.5)), wide(p.seeded("Scale", (70,)))
    yield p.solved(tolerances.LAYER_NORM, Y=functional.rms_norm(x, [70], scale, 1e-6))
    p = Problem("rows", "rms_norm_bare", "torch.rms_norm", epsilon=0.25)
    x = wide(p.seeded("X", (9, 13)))
    yield p.solved(tolerances.LAYER_NORM, Y=functional.rms_norm(x, [13], None, 0.25))


def bags(name: str, width: int, offsets: list[int], weigh: bool = False, **attrs: Any) -> Problem:
    p = Problem("rows", "embedding_bag_" + name, "torch.embedding_bag", **attrs)
    y = functional.embedding_bag(
        torch.from_numpy(p.stored("input", p.random("input").randint(0, 30, 25), np.int64)),
        wide(p.seeded("weight", (30, width), center=-0.5)),
        torch.from_numpy(p.stored("offsets", offsets, np.int64)),
        per_sample_weights=wide(p.seeded("per_sample_weights", (25,))) if weigh else None,
        **attrs,
    )
    return p.solved(tolerances.EXACT if attrs["mode"] == "max" else tolerances.SUM, output=y)


def problems() -> Iterator[Problem]:
    yield from reductions()
    yield from normalisations()
    for mode in ["sum", "mean", "max"]:
        yield bags(mode, 19, [0, 0, 1, 8, 8, 20, 25], mode=mode)
        yield bags(mode + "_last_offset", 70, [0, 4, 25], mode=mode, include_last_offset=True)
    yield bags("weighted", 35, [0, 3, 3, 17], weigh=True, mode="sum")
