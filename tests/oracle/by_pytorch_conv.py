"""Convolutions and products of two matrices, as PyTorch solves them in float64."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import tolerances
import torch
from by_pytorch import ACTIVATIONS, activate, wide
from problem import Problem, Shape
from torch.nn import functional

# It is about speed, and uneven padding is what those problems are for.
warnings.filterwarnings("ignore", "Using padding='same' with even kernel lengths")


def conv(name: str, op: str, shape: Shape, out: int, kernel: Shape, **attrs: Any) -> Problem:
    """A causal_conv is a 1-D convolution with `pad_before` zeros at the start and none after."""
    bias = attrs.pop("bias", True)
    p = Problem("conv", f"{op}_{name}", "torch." + op, **attrs)
    storage, activation = attrs.pop("storage", "f32"), attrs.pop("activation", None)
    groups = attrs.get("groups", 1)
    channels = (shape[1], out // groups) if op == "conv_transpose" else (out, shape[1] // groups)
    depth = shape[1] // groups * math.prod(kernel)
    x = wide(p.seeded("input", shape, 2))
    if op == "causal_conv":
        most = (kernel[0] - 1) * attrs.get("dilation", 1)
        x = functional.pad(x, (attrs.pop("pad_before", most), 0))
    y = getattr(functional, f"{op.removeprefix('causal_')}{len(kernel)}d")(
        x,
        wide(p.weights("weight", (*channels, *kernel), depth), storage),
        wide(p.seeded("bias", (out,))) if bias else None,
        **attrs,
    )
    y = activate(activation, y) if activation else y
    return p.solved(tolerances.DEEP_CONV if depth > 100 else tolerances.CONV, output=y)


def convolutions() -> Iterator[Problem]:
    op = "conv"
    yield conv("one_channel", op, (1, 1, 150), 1, [7], bias=False)
    yield conv("1d", op, (2, 5, 37), 7, [3], padding=1)
    yield conv("1d_strided", op, (1, 3, 110), 5, [5], stride=3, padding=4)
    yield conv("1d_dilated", op, (1, 8, 70), 6, [3], dilation=8, padding=8)
    yield conv("1d_same", op, (1, 3, 20), 4, [4], dilation=3, padding="same")
    yield conv("1d_few_positions", op, (1, 129, 4), 70, [3], padding=1)
    yield conv("1d_filter_bank", op, (1, 1, 640), 34, [256], stride=128)
    yield conv("pointwise", op, (1, 19, 3, 7), 17, [1, 1])
    yield conv("pointwise_strided", op, (1, 6, 5, 9), 20, [1, 1], stride=2)
    yield conv("2d", op, (2, 3, 5, 19), 4, [3, 3], padding=1)
    yield conv("2d_each_axis", op, (1, 4, 9, 14), 5, [2, 3], stride=[2, 3], padding=[1, 0])
    yield conv("2d_dilated", op, (1, 2, 9, 11), 3, [3, 2], dilation=[2, 4], stride=2, padding=2)
    yield conv("2d_same", op, (1, 3, 6, 7), 2, [2, 4], padding="same")
    yield conv("2d_narrow", op, (1, 18, 21, 4), 1, [5, 5], padding=2)
    yield conv("2d_wide", op, (1, 33, 4, 5), 35, [3, 3], padding=1)
    yield conv("only_padding", op, (1, 2, 2, 3), 3, [2, 2], padding=3)
    yield conv("groups", op, (1, 6, 4, 9), 10, [3, 2], groups=2, padding=1)
    yield conv("depthwise_1d", op, (1, 5, 45), 5, [5], groups=5, dilation=2, padding=4)
    yield conv("depthwise", op, (1, 19, 5, 6), 19, [3, 3], groups=19, padding=1)
    yield conv("depthwise_strided", op, (2, 3, 5, 39), 3, [3, 3], groups=3, stride=2, padding=1)
    yield conv("depthwise_multiplier", op, (1, 7, 4, 6), 21, [2, 3], groups=7)
    for name in ACTIVATIONS:
        yield conv(name, op, (1, 3, 19), 3, [3], activation=name)
    for storage in ["f16", "bf16"]:
        yield conv(storage, op, (1, 7, 3, 6), 18, [2, 3], padding=[0, 1], storage=storage)
        yield conv("depthwise_" + storage, op, (1, 9, 21), 9, [3], groups=9, storage=storage)


def transposed() -> Iterator[Problem]:
    op = "conv_transpose"
    yield conv("1d", op, (2, 3, 20), 4, [3], bias=False)
    yield conv("1d_strided", op, (1, 5, 21), 3, [4], stride=2, padding=1, activation="gelu")
    yield conv("1d_overlap_add", op, (1, 34, 4), 1, [64], stride=16)
    yield conv("short_kernel", op, (1, 3, 7), 2, [2], stride=5, output_padding=4)
    yield conv("dilated", op, (1, 3, 9), 2, [3], stride=2, dilation=4, padding=3)
    yield conv("dilated_output_padding", op, (1, 3, 9), 2, [3], dilation=3, output_padding=2)
    yield conv("large_padding", op, (1, 3, 12), 2, [3], stride=2, padding=5)
    yield conv("2d", op, (1, 4, 3, 4), 17, [3, 3], stride=2, padding=1, output_padding=1)
    yield conv("2d_each_axis", op, (1, 16, 2, 19), 2, [1, 5], stride=[1, 2], padding=[0, 2])
    yield conv("groups", op, (1, 6, 3, 4), 4, [2, 3], stride=[3, 2], dilation=[2, 3], groups=2)
    yield conv("depthwise", op, (1, 9, 3, 4), 9, [3, 3], stride=2, padding=1, groups=9)
    yield conv("depthwise_multiplier", op, (1, 4, 9), 12, [4], stride=2, groups=4)
    for storage in ["f16", "bf16"]:
        yield conv(storage, op, (1, 5, 8), 6, [3], stride=2, storage=storage)


def streams() -> Iterator[Problem]:
    op = "causal_conv"
    yield conv("plain", op, (1, 5, 70), 6, [3])
    yield conv("pointwise", op, (1, 4, 20), 17, [1], activation="tanh")
    yield conv("dilated", op, (1, 3, 700), 1, [3], dilation=128)
    yield conv("long", op, (1, 1, 1500), 1, [4], dilation=5, bias=False)
    yield conv("strided", op, (1, 3, 90), 4, [5], stride=3)
    yield conv("short_padding", op, (1, 3, 64), 4, [8], stride=4, pad_before=4)
    yield conv("no_padding", op, (1, 2, 50), 3, [3], stride=2, dilation=3, pad_before=0)
    yield conv("skipping", op, (1, 2, 60), 3, [2], stride=7)
    yield conv("groups", op, (1, 6, 30), 4, [2], groups=2, dilation=2, activation="silu")
    yield conv("depthwise", op, (1, 18, 24), 18, [4], groups=18)
    for storage in ["f16", "bf16"]:
        yield conv(storage, op, (1, 7, 25), 5, [3], storage=storage)


def matmul(name: str, a: Shape, b: Shape, **attrs: bool) -> Problem:
    p = Problem("matmul", name, "torch.matmul", **attrs)
    left, right = wide(p.seeded("input", a)), wide(p.seeded("other", b))
    left = left.mT if attrs.get("transpose_a") else left
    right = right.mT if attrs.get("transpose_b") else right
    deep = left.shape[-1] > 100
    return p.solved(
        tolerances.DEEP_DENSE if deep else tolerances.DENSE, output=torch.matmul(left, right)
    )


def products() -> Iterator[Problem]:
    yield matmul("plain", (13, 21), (21, 35))
    yield matmul("transposed_a", (2, 11, 7), (2, 11, 19), transpose_a=True)
    yield matmul("transposed_b", (3, 9, 12), (3, 10, 12), transpose_b=True)
    yield matmul("transposed_both", (17, 18), (5, 17), transpose_a=True, transpose_b=True)
    yield matmul("shared_a", (5, 6), (3, 6, 7))
    yield matmul("shared_b", (3, 5, 6), (7, 6), transpose_b=True)
    yield matmul("one_row", (2, 1, 40), (2, 40, 70))
    yield matmul("one_column", (37, 40), (40, 1))
    yield matmul("deep", (3, 1100), (1100, 18))


def problems() -> Iterator[Problem]:
    yield from convolutions()
    yield from transposed()
    yield from streams()
    yield from products()
