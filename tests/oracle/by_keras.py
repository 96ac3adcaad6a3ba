"""The problems that Keras solves, in float64, on its PyTorch backend."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tolerances
from problem import Problem, Shape

ACTIVATIONS = "linear relu sigmoid tanh hard_sigmoid softsign softplus leaky_relu elu".split()
ACTIVATIONS += "gelu silu hard_swish relu6 selu".split()


def wide(values: Any) -> Any:
    return keras.ops.convert_to_tensor(values, "float64")


def set_weights(p: Problem, layer: Any, prefix: str = "") -> None:
    for weight in layer.weights:
        name, shape = prefix + weight.name, tuple(weight.shape)
        if weight.name == "bias":
            weight.assign(p.seeded(name, shape, 0.5))
        else:
            weight.assign(p.weights(name, shape, int(np.prod(shape[:-1]))))


def recurrent(
    name: str,
    cell: str,
    shape: Shape = (2, 4, 5),
    units: int = 9,
    lengths: Shape = (),
    **attrs: Any,
) -> Problem:
    p = Problem("recurrent", f"{cell.lower()}_{name}", "keras." + cell, units=units, **attrs)
    passes = 2 if attrs.pop("bidirectional", False) else 1
    layer = getattr(keras.layers, cell)(
        units, return_sequences=True, return_state=True, dtype="float64", **attrs
    )
    if passes == 2:
        layer = keras.layers.Bidirectional(layer, dtype="float64")
    layer.build(shape)
    set_weights(p, layer.forward_layer if passes == 2 else layer)
    if passes == 2:
        set_weights(p, layer.backward_layer, "backward_")
    mask = None
    if lengths:
        valid = np.arange(shape[1]) < np.array(lengths)[:, None]
        mask = keras.ops.convert_to_tensor(p.stored("mask", valid, np.int32), "bool")
    # Keras lists the states by direction, and h before c.
    states = "hc" if cell == "LSTM" else "h"
    initial = [p.seeded("initial_" + s, (passes, shape[0], units)) for s in states]
    listed = [wide(state[i]) for i in range(passes) for state in initial]
    y, *final = layer(wide(p.seeded("inputs", shape)), initial_state=listed, mask=mask)
    named = {"final_" + s: keras.ops.stack(final[i :: len(states)]) for i, s in enumerate(states)}
    return p.solved(tolerances.RECURRENT, outputs=y, **named)


def recurrent_layers() -> Iterator[Problem]:
    for cell in ["LSTM", "GRU", "SimpleRNN"]:
        yield recurrent("no_bias", cell, use_bias=False)
        yield recurrent("leaky_relu", cell, activation="leaky_relu")
        yield recurrent("mask", cell, (4, 4, 3), lengths=[2, 4, 0, 1])
        yield recurrent("backwards", cell, (2, 5, 3), go_backwards=True)
        yield recurrent("both_ways_mask", cell, lengths=[3, 1], bidirectional=True)
        yield recurrent("120_units", cell, (1, 3, 24), 120)
    yield recurrent("zeroed_mask", "LSTM", lengths=[1, 3], zero_output_for_mask=True)
    yield recurrent("backwards_mask", "LSTM", lengths=[1, 3], go_backwards=True)
    for cell in ["LSTM", "GRU"]:
        yield recurrent("hard", cell, recurrent_activation="hard_sigmoid", activation="softsign")
    for name in ["gelu", "silu", "hard_swish", "relu6", "selu"]:
        yield recurrent(name, "SimpleRNN", activation=name)
    yield recurrent("gelu", "LSTM", activation="gelu")
    yield recurrent("silu", "GRU", activation="silu")
    yield recurrent("reset_before", "GRU", reset_after=False)
    yield recurrent("reset_before_110_units", "GRU", (2, 2, 24), 110, reset_after=False)


def dense(name: str, op: str, shape: Shape, *sizes: int, **attrs: Any) -> Problem:
    p = Problem("dense", name, "keras." + op, **attrs)
    layer = getattr(keras.layers, op)(*sizes, dtype="float64", **attrs)
    layer.build(shape)
    set_weights(p, layer)
    y = layer(wide(p.seeded("inputs", shape, 3)))
    return p.solved(tolerances.DENSE, outputs=y)


def conv(name: str, op: str, shape: Shape, *sizes: int | Shape, **attrs: Any) -> Problem:
    """`sizes` are the filters, unless it is depthwise, and the kernel's size."""
    p = Problem("conv", f"{op.lower()}_{name}", "keras." + op, **attrs)
    layer_name = op.replace("Conv", f"Conv{len(shape) - 2}D")
    layer = getattr(keras.layers, layer_name)(*sizes, dtype="float64", **attrs)
    layer.build(shape)
    set_weights(p, layer)
    return p.solved(tolerances.CONV, outputs=layer(wide(p.seeded("inputs", shape, 2))))


def convolutions() -> Iterator[Problem]:
    same: dict[str, Any] = {"padding": "same"}
    for op in ["Conv", "ConvTranspose"]:
        yield conv("1d", op, (2, 9, 3), 5, 3, activation="relu")
        yield conv("1d_same", op, (1, 10, 4), 3, 5, strides=2, use_bias=False, **same)
        yield conv("1d_same_dilated", op, (1, 11, 2), 3, 2, dilation_rate=3, **same)
        yield conv("2d", op, (1, 5, 6, 3), 4, (2, 3), strides=(1, 2), activation="silu")
        yield conv("2d_same", op, (1, 4, 5, 5), 2, (3, 4), strides=(2, 1), **same)
        yield conv("short_kernel", op, (1, 8, 3), 4, 2, strides=3)
        yield conv("short_kernel_same", op, (1, 8, 3), 4, 1, strides=4, **same)
    yield conv("groups", "Conv", (1, 5, 4, 6), 9, (3, 2), groups=3, **same)
    yield conv("causal", "Conv", (1, 30, 3), 4, 3, padding="causal", dilation_rate=4)
    yield conv("causal_strided", "Conv", (1, 31, 3), 4, 4, padding="causal", strides=2)
    yield conv("output_padding", "ConvTranspose", (1, 5, 3), 2, 4, strides=3, output_padding=2)
    yield conv("1d", "DepthwiseConv", (1, 12, 5), 3, depth_multiplier=3, dilation_rate=2)
    yield conv("2d", "DepthwiseConv", (1, 4, 5, 18), 3, activation="relu6", **same)
    yield conv("multiplier", "DepthwiseConv", (1, 6, 7, 3), (2, 3), strides=2, depth_multiplier=2)


def pool(name: str, op: str, shape: Shape, **attrs: Any) -> Problem:
    p = Problem(
        "pool", f"{op.lower()}_{name}", "keras." + op, data_format="channels_first", **attrs
    )
    layer = getattr(keras.layers, f"{op}{len(shape) - 2}D")(dtype="float64", **p.attrs)
    y = layer(wide(p.seeded("inputs", shape)))
    return p.solved(tolerances.EXACT if "Max" in op else tolerances.POOL, outputs=y)


def layer_norm() -> Problem:
    p = Problem("rows", "layer_norm", "keras.LayerNormalization")
    x = p.seeded("X", (3, 37))
    layer = keras.layers.LayerNormalization(dtype="float64")
    layer.build(x.shape)
    layer.set_weights([p.seeded("Scale", (37,)), p.seeded("B", (37,))])
    return p.solved(tolerances.LAYER_NORM, Y=layer(wide(x)))


def problems() -> Iterator[Problem]:
    yield from recurrent_layers()
    for name in ACTIVATIONS:
        yield dense(name, "Dense", (2, 7), 21, activation=name)
    yield dense("convolution", "Conv1D", (1, 21, 5), 18, 3, strides=2, activation="relu")
    yield from convolutions()
    for op in ["MaxPooling", "AveragePooling"]:
        yield pool("valid", op, (2, 3, 7, 9), pool_size=[2, 3])
        yield pool("same", op, (1, 3, 7, 9), pool_size=3, strides=2, padding="same")
    yield pool("same_uneven", "MaxPooling", (1, 3, 6, 8), pool_size=3, strides=2, padding="same")
    yield layer_norm()
