"""The problems that PyTorch solves. It works in float64, so the errors that remain are ours."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tolerances
import torch
from problem import Array, Problem, Shape
from torch.nn import functional
from torch.nn.utils import rnn

STORAGE = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
ACTIVATIONS = (
    "relu sigmoid tanh hardsigmoid softsign softplus leaky_relu elu "
    "gelu gelu_tanh silu hardswish relu6 hardtanh selu"
).split()
LARGE_WINDOW = 17  # squared, it has too many taps for an index of one byte


def wide(values: Array, storage: str = "f32") -> Any:
    return torch.from_numpy(values).to(STORAGE[storage]).double()


def activate(name: str, x: Any) -> Any:
    if name == "gelu_tanh":
        return functional.gelu(x, approximate="tanh")
    return getattr(functional, name)(x)


def recurrent(
    name: str, cell: str, steps: int, batch: int, lengths: Shape = (), **attrs: Any
) -> Problem:
    p = Problem("recurrent", f"{cell.lower()}_{name}", "torch." + cell, **attrs)
    storage = attrs.pop("storage", "f32")
    layer = getattr(torch.nn, cell)(**attrs).double()
    layer.load_state_dict(
        {
            key: wide(p.weights(key, old.shape, old.shape[1]), storage)
            if key.startswith("weight")
            else wide(p.seeded(key, old.shape, 0.5))
            for key, old in layer.state_dict().items()
        }
    )
    outer = (batch, steps) if layer.batch_first else (steps, batch)
    x = wide(p.seeded("input", (*outer, layer.input_size)))
    if lengths:
        p.stored("lengths", lengths, np.int64)
        x = rnn.pack_padded_sequence(x, lengths, layer.batch_first, enforce_sorted=False)
    passes = layer.num_layers * (2 if layer.bidirectional else 1)
    state = wide(p.seeded("h_0", (passes, batch, layer.proj_size or layer.hidden_size)))
    if cell == "LSTM":
        state = (state, wide(p.seeded("c_0", (passes, batch, layer.hidden_size))))
    y, state = layer(x, state)
    if lengths:
        y, _ = rnn.pad_packed_sequence(y, layer.batch_first, total_length=steps)
    final = {"h_n": state[0], "c_n": state[1]} if cell == "LSTM" else {"h_n": state}
    return p.solved(tolerances.RECURRENT, output=y, **final)


def recurrent_layers() -> Iterator[Problem]:
    small: dict[str, Any] = {"input_size": 5, "hidden_size": 11}
    stack: dict[str, Any] = {"num_layers": 2, "bidirectional": True}
    for cell in ["LSTM", "GRU", "RNN"]:
        yield recurrent("plain", cell, 6, 1, input_size=3, hidden_size=20)
        yield recurrent("no_bias", cell, 3, 5, bias=False, batch_first=True, **small)
        yield recurrent("packed_stack", cell, 4, 3, [2, 4, 1], **stack, **small)
        # A sequence of many steps is worked in several blocks.
        yield recurrent("long", cell, 150, 1, input_size=2, hidden_size=3)
        yield recurrent("128_units", cell, 4, 1, input_size=128, hidden_size=128)
        yield recurrent("101_units", cell, 2, 5, [2, 1, 2, 2, 1], input_size=40, hidden_size=101)
    yield recurrent("257_units", "GRU", 3, 1, input_size=70, hidden_size=257, num_layers=2)
    yield recurrent("relu", "RNN", 4, 2, nonlinearity="relu", num_layers=3, **small)
    yield recurrent("projection", "LSTM", 4, 3, [4, 1, 3], proj_size=6, **stack, **small)
    yield recurrent("512_projected", "LSTM", 5, 1, input_size=80, hidden_size=512, proj_size=33)
    for storage in ["f16", "bf16"]:
        yield recurrent(storage, "LSTM", 3, 1, input_size=9, hidden_size=112, storage=storage)
        yield recurrent(storage, "GRU", 3, 2, storage=storage, **small)


def lstm_cell(name: str, batch: int, size: int) -> Problem:
    p = Problem("cells", name, "torch.lstm_cell", gate_order="ifgo")
    sums = wide(p.seeded("sums", (batch, 4, size), 4)).flatten(1)
    c = wide(p.seeded("previous_c", (batch, size), 2))
    identity = torch.eye(4 * size).double()
    h, c = torch.lstm_cell(sums, (0 * c, c), identity, 0 * identity[:, :size])
    return p.solved(tolerances.CELL, h=h, c=c)


def pool(name: str, op: str, shape: Shape, values: Any = None, **attrs: Any) -> Problem:
    p = Problem("pool", f"{op}_{name}", "torch." + op, **attrs)
    if values is None:
        # PyTorch's Lp pooling takes no absolute value, which only an even power hides.
        x = wide(p.seeded("input", shape, center=attrs.get("norm_type", 0) % 2))
    else:
        x = wide(p.stored("input", p.random("input").choice(values, shape)))
    function = getattr(functional, f"{op}{len(shape) - 2}d")
    x.requires_grad_()
    outputs = {}
    if "max" in op:
        y, outputs["indices"] = function(x, return_indices=True, **attrs)
    else:
        y = function(x, **attrs)
    if op != "lp_pool":
        y.backward(wide(p.seeded("grad_output", y.shape)))
        outputs["grad_input"] = x.grad
    large = attrs.get("kernel_size") == LARGE_WINDOW
    return p.solved(tolerances.LARGE_POOL if large else tolerances.POOL, output=y, **outputs)


def poolings() -> Iterator[Problem]:
    for op in ["max_pool", "avg_pool"]:
        yield pool("1d", op, (2, 3, 37), kernel_size=4, stride=3, padding=1)
        yield pool("2x2", op, (1, 17, 4, 6), kernel_size=2)
        yield pool("3x3", op, (1, 3, 5, 35), kernel_size=3, stride=2, padding=1)
        yield pool(
            "ceil", op, (2, 2, 6, 5), kernel_size=[3, 2], stride=2, padding=1, ceil_mode=True
        )
        yield pool("overlap", op, (1, 2, 9, 11), kernel_size=7, stride=1, padding=3)
        yield pool("3d", op, (1, 3, 4, 5, 6), kernel_size=[2, 3, 3], stride=[1, 2, 2], padding=1)
        yield pool("289_taps", op, (1, 1, 18, 19), kernel_size=LARGE_WINDOW, stride=1)
        yield pool("global", "adaptive_" + op, (1, 9, 7, 7), output_size=1)
        adaptive = "adaptive_" + op
        yield pool("even", adaptive, (1, 3, 6, 8), output_size=[3, 2])
        yield pool("uneven", adaptive, (1, 5, 7, 10), output_size=[3, 4])
        yield pool("1d", adaptive, (2, 2, 53), output_size=19)
        yield pool("growing", adaptive, (1, 17, 2, 3), output_size=[3, 4])
        yield pool("3d", adaptive, (1, 2, 5, 4, 7), output_size=[2, 1, 3])
    yield pool("dilated", "max_pool", (1, 3, 8, 9), kernel_size=[2, 3], stride=1, dilation=[3, 2])
    yield pool("ties", "max_pool", (1, 3, 5, 9), [-np.inf, -np.inf, -1, 2], kernel_size=2, stride=1)
    inside = {"kernel_size": 3, "stride": 2, "padding": 1, "count_include_pad": False}
    yield pool("inputs_only", "avg_pool", (1, 5, 6, 8), ceil_mode=True, **inside)
    for power in [1, 2, 3]:
        yield pool(str(power), "lp_pool", (1, 5, 7, 8), norm_type=power, kernel_size=3, stride=2)


def reorder() -> Problem:
    p = Problem("pool", "reorder", "torch.reorder")
    x = wide(p.seeded("X", (2, 19, 5)))
    layouts = {"channels_last": x.transpose(1, 2)}
    for block in [8, 16]:
        filled = functional.pad(x, (0, 0, 0, -x.shape[1] % block))
        layouts[f"blocked{block}"] = filled.unflatten(1, (-1, block)).transpose(2, 3)
    return p.solved(tolerances.EXACT, **layouts)


def linear(name: str, m: int, k: int, n: int, bias: bool = True, **attrs: str) -> Problem:
    p = Problem("dense", name, "torch.linear", **attrs)
    y = functional.linear(
        wide(p.seeded("input", (m, k), 3)),
        wide(p.weights("weight", (n, k), k), attrs.get("storage", "f32")),
        wide(p.seeded("bias", (n,))) if bias else None,
    )
    if "activation" in attrs:
        y = activate(attrs["activation"], y)
    return p.solved(tolerances.DEEP_DENSE if k > 100 else tolerances.DENSE, output=y)


def dense_layers() -> Iterator[Problem]:
    yield linear("one_row", 1, 256, 130)
    yield linear("many_rows", 29, 13, 19, bias=False)
    yield linear("deep", 3, 3000, 17)
    for name in ACTIVATIONS:
        yield linear(name, 2, 7, 21, activation=name)
    for storage in ["f16", "bf16"]:
        yield linear(storage, 3, 65, 35, storage=storage)


def elementwise(op: str, dtype: type, formula: Callable[..., Any], *operands: str) -> Problem:
    """In the op's own type, where IEEE 754 leaves only one right answer."""
    p = Problem("elementwise", f"{op}_{np.dtype(dtype).name}", "torch." + op)
    arguments = []
    for name in ["X", *operands]:
        if name == "a":
            arguments.append(p.attrs.setdefault("a", -1.7))
        elif dtype == np.float32:
            arguments.append(torch.from_numpy(p.seeded(name, (83,))))
        else:
            values = p.stored(name, p.random(name).uniform(-1, 1, 19), dtype)
            arguments.append(torch.from_numpy(values))
    twice = tolerances.ROUNDED_TWICE if dtype == np.float32 else tolerances.ROUNDED_TWICE_F64
    return p.solved(twice if "addend" in operands else tolerances.EXACT, Y=formula(*arguments))


def elementwise_ops() -> Iterator[Problem]:
    for dtype in [np.float32, np.float64]:
        for op in ["add", "sub", "mul"]:
            yield elementwise(op, dtype, getattr(torch, op), "other")
        yield elementwise("add_relu", dtype, lambda x, y: torch.relu(x + y), "other")
        yield elementwise("mul_add", dtype, lambda x, y, z: z.addcmul(x, y), "other", "addend")
        yield elementwise("scale", dtype, torch.mul, "a")
        yield elementwise("add_scalar", dtype, torch.add, "a")
        yield elementwise("scale_add", dtype, lambda x, a, z: z.add(x, alpha=a), "a", "addend")
        yield elementwise("relu", dtype, torch.relu)
        yield elementwise("square", dtype, torch.square)
        yield elementwise("identity", dtype, torch.clone)
        p = elementwise("broadcast_rows", dtype, lambda x: x.expand(3, -1))
        p.attrs["height"] = 3
        yield p
    for op, reach in [("exp", 85), ("sigmoid", 30), ("tanh", 5)]:
        p = Problem("elementwise", op, "torch." + op)
        edges = [np.nan, np.inf, -np.inf, 0, 1e-20, -1e-5, 1e-3, -200]
        x = p.stored("X", [*edges, *p.random("X").uniform(-reach, reach, 123)])
        yield p.solved(tolerances.FUNCTION, Y=getattr(torch, op)(wide(x)))


def normalisations() -> Iterator[Problem]:
    for name, shape, axis in [("rows", (3, 70), -1), ("middle", (2, 5, 19), 1)]:
        p = Problem("rows", "softmax_" + name, "torch.softmax", axis=axis)
        x = wide(p.seeded("X", shape, spread=8, center=100))
        yield p.solved(tolerances.SOFTMAX, Y=torch.softmax(x, axis))
    for name, shape, center in [("rows", (3, 70), 0), ("far_mean", (1, 300), 1000)]:
        p = Problem("rows", "layer_norm_" + name, "torch.layer_norm")
        x = wide(p.seeded("X", shape, center=center))
        scale, bias = (wide(p.seeded(role, shape[1:])) for role in ["Scale", "B"])
        y, _, inverse = torch.native_layer_norm(x, shape[1:], scale, bias, 1e-5)
        yield p.solved(tolerances.LAYER_NORM, Y=y, InvStdDev=inverse)
    p = Problem("rows", "layer_norm_bare", "torch.layer_norm", epsilon=0.25)
    x = wide(p.seeded("X", (5, 13), center=0.5))
    y, mean, inverse = torch.native_layer_norm(x, [13], None, None, 0.25)
    yield p.solved(tolerances.LAYER_NORM, Y=y, Mean=mean, InvStdDev=inverse)


def row_ops() -> Iterator[Problem]:
    for size in [7, 1003]:
        p = Problem("rows", f"sum_{size}", "torch.sum")
        yield p.solved(tolerances.SUM, Y=wide(p.seeded("X", (9, size), center=0.5)).sum(1))
        p = Problem("rows", f"amax_{size}", "torch.amax")
        yield p.solved(tolerances.EXACT, Y=wide(p.seeded("X", (9, size), center=-2)).amax(1))
    for stride in [1, 3]:
        p = Problem("rows", f"abs_sum_{stride}", "torch.abs_sum", stride=stride)
        x = wide(p.seeded("X", (9, 200)))
        yield p.solved(tolerances.SUM, Y=torch.linalg.vector_norm(x[:, ::stride], 1, dim=1))
    p = Problem("rows", "strided_scale", "torch.strided_scale", stride=3, a=-1.625)
    x = wide(p.seeded("X", (2, 50)))
    x[:, ::3] *= -1.625
    yield p.solved(tolerances.EXACT, Y=x)
    p = Problem("rows", "channel_scale", "torch.channel_scale")
    x, scales = wide(p.seeded("X", (2, 19, 3, 3))), wide(p.seeded("scales", (2, 19)))
    yield p.solved(tolerances.EXACT, Y=x * scales[:, :, None, None])
    for kind in ["sum", "average", "sqrt"]:
        p = Problem("rows", "sequence_pool_" + kind, "torch.sequence_pool", kind=kind)
        x = wide(p.seeded("X", (23, 70)))
        y = {"sum": x.sum(0), "average": x.mean(0), "sqrt": x.sum(0) / math.sqrt(len(x))}[kind]
        yield p.solved(tolerances.SUM, Y=y)
    for bags, size, width in [(1, 20, 70), (4, 6, 19)]:
        p = Problem("rows", f"embedding_bag_{bags}", "torch.embedding_bag")
        table = wide(p.seeded("weight", (30, width)))
        indices = p.stored("input", p.random("input").randint(0, 30, (bags, size)), np.int64)
        y = functional.embedding_bag(torch.from_numpy(indices), table, mode="sum")
        yield p.solved(tolerances.SUM, output=y)


def optimiser(name: str, op: str, rows: list[list[int]] | None = None, **attrs: Any) -> Problem:
    p = Problem("training", name, "torch." + op, **attrs)
    parameter = wide(p.seeded("param", (5, 19) if rows else (53,)))
    method = getattr(torch.optim, op)([parameter], **attrs)
    if rows:
        p.stored("rows", rows, np.int64)
    gradients = p.seeded("grads", (len(rows), len(rows[0]), 19) if rows else (12, 53))
    for step, gradient in enumerate(wide(gradients)):
        if rows:
            gradient = torch.sparse_coo_tensor([rows[step]], gradient, parameter.shape)
        parameter.grad = gradient
        method.step()
    moments = {key: value for key, value in method.state[parameter].items() if "exp_avg" in key}
    return p.solved(tolerances.OPTIMISER, param=parameter, **moments)


def optimisers() -> Iterator[Problem]:
    yield optimiser("sgd", "SGD", lr=0.1)
    yield optimiser("sgd_rows", "SGD", [[3, 0, 3], [4, 1, 0]], lr=0.1)
    # The second moment has to fall at times, or AMSGrad would change nothing.
    unusual: dict[str, Any] = {"lr": 0.05, "betas": (0.8, 0.6), "eps": 0.01, "weight_decay": 0.2}
    for op in ["Adam", "AdamW"]:
        yield optimiser(op.lower(), op)
        yield optimiser(op.lower() + "_options", op, **unusual)
        yield optimiser(op.lower() + "_amsgrad", op, amsgrad=True, **unusual)


def problems() -> Iterator[Problem]:
    yield from recurrent_layers()
    yield lstm_cell("lstm", 3, 37)
    yield from poolings()
    yield reorder()
    yield from dense_layers()
    yield from elementwise_ops()
    yield from normalisations()
    yield from row_ops()
    yield from optimisers()
