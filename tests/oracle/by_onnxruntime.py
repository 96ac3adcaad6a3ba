"""The problems that ONNX Runtime solves, in float32: most of its operators have no float64."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnxruntime
import tolerances
from onnx import helper
from problem import Array, Problem, Shape

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
# Each activation with an alpha and a beta that are not its defaults, as far as it takes them.
ACTIVATIONS: dict[str, list[float]] = {
    "Relu": [],
    "Tanh": [],
    "Sigmoid": [],
    "Affine": [0.5, 0.125],
    "LeakyRelu": [0.25],
    "ThresholdedRelu": [0.375],
    "ScaledTanh": [1.5, 0.625],
    "HardSigmoid": [0.375, 0.25],
    "Elu": [0.75],
    "Softsign": [],
    "Softplus": [],
}


def model_of(nodes: list[Any], inputs: dict[str, Array], outputs: Sequence[str]) -> Any:
    graph = helper.make_graph(
        nodes,
        "problem",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    # Later opsets change none of these operators, and ONNX Runtime lacks GlobalLpPool in them.
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def run(op: str, inputs: Sequence[Array | None], outputs: int = 1, **attrs: Any) -> list[Array]:
    """One node. None leaves an optional input out."""
    names = ["" if x is None else f"in{i}" for i, x in enumerate(inputs)]
    feeds = {name: x for name, x in zip(names, inputs, strict=True) if x is not None}
    results = [f"out{i}" for i in range(outputs)]
    model = model_of([helper.make_node(op, names, results, **attrs)], feeds, results)
    options = onnxruntime.SessionOptions()
    # Its rewrites of a graph can change the result.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # an error is an exception as well
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds))


def activations(*names: str) -> dict[str, Any]:
    """The attributes that choose these activations."""
    attrs: dict[str, Any] = {"activations": list(names)}
    for position, key in enumerate(["activation_alpha", "activation_beta"]):
        if values := [v for name in names for v in ACTIVATIONS[name][position : position + 1]]:
            attrs[key] = values
    return attrs


def recurrent(
    name: str,
    cell: str,
    shape: Shape = (4, 2, 5),
    size: int = 9,
    given: Sequence[str] = ("B", "initial"),
    lengths: Shape = (),
    **attrs: Any,
) -> Problem:
    p = Problem("recurrent", f"{cell.lower()}_{name}", "onnx." + cell, hidden_size=size, **attrs)
    # ONNX Runtime refuses layout=1, so those problems are transposed around it, as ONNX defines.
    layout = attrs.pop("layout", 0)
    steps, batch, inputs = shape
    passes = 2 if attrs.get("direction") == "bidirectional" else 1
    rows = GATES[cell] * size

    def time_major(role: str, outer: int, width: int) -> Array:
        if layout:
            return p.seeded(role, (batch, outer, width)).swapaxes(0, 1)
        return p.seeded(role, (outer, batch, width))

    states = "hc" if cell == "LSTM" else "h"
    tensors = [
        time_major("X", steps, inputs),
        p.weights("W", (passes, rows, inputs), inputs),
        p.weights("R", (passes, rows, size), size),
        p.seeded("B", (passes, 2 * rows), 0.5) if "B" in given else None,
        p.stored("sequence_lens", lengths, np.int32) if lengths else None,
        *(time_major("initial_" + s, passes, size) if "initial" in given else None for s in states),
    ]
    if "P" in given:
        tensors.append(p.seeded("P", (passes, 3 * size)))
    y, *final = run(cell, tensors, 1 + len(states), hidden_size=size, **attrs)
    if layout:
        y, final = y.transpose(2, 0, 1, 3), [state.swapaxes(0, 1) for state in final]
    named = {"Y_" + s: state for s, state in zip(states, final, strict=True)}
    return p.solved(tolerances.RECURRENT, Y=y, **named)


def recurrent_layers() -> Iterator[Problem]:
    both: dict[str, Any] = {"direction": "bidirectional"}
    for cell in GATES:
        yield recurrent("bare", cell, given=[])
        yield recurrent("reverse", cell, (4, 5, 3), lengths=[4, 1, 3, 2, 4], direction="reverse")
        yield recurrent("both_ways", cell, lengths=[2, 4], **both)
        yield recurrent("batch_major", cell, (3, 2, 5), layout=1, **both)
        yield recurrent("clip", cell, clip=0.75)
        yield recurrent("130_units", cell, (3, 1, 33), 130, **both)
    # From a zero state, a length of 0 gives what we give.
    yield recurrent("length_0", "LSTM", given=["B"], lengths=[0, 3])
    everything = ["B", "initial", "P"]
    yield recurrent("peepholes", "LSTM", given=everything, **both)
    yield recurrent("peepholes_clip", "LSTM", given=everything, clip=0.75)
    yield recurrent("coupled", "LSTM", given=everything, input_forget=1)
    yield recurrent("peepholes_104_units", "LSTM", (2, 4, 20), 104, everything)
    yield recurrent("reset_after", "GRU", linear_before_reset=1, **both)
    yield recurrent("reset_after_clip", "GRU", linear_before_reset=1, clip=0.75)
    six = activations("HardSigmoid", "Elu", "Softsign", "Sigmoid", "ScaledTanh", "Affine")
    yield recurrent("activations", "LSTM", **six, **both)
    four = activations("HardSigmoid", "LeakyRelu", "Sigmoid", "Softplus")
    yield recurrent("activations", "GRU", **four, **both)
    for name in ACTIVATIONS:
        yield recurrent(name.lower(), "RNN", (3, 1, 5), **activations(name))


def lstm_cell(name: str, order: str, first: bool, peepholes: bool, **attrs: Any) -> Problem:
    p = Problem("cells", name, "onnx.lstm_cell", gate_order=order, **attrs)
    batch, size = 2, 21
    sums = p.seeded("sums", (batch, 4, size), 4)[:, [order.index(gate) for gate in "iofg"]]
    c = None if first else p.seeded("previous_c", (batch, size), 2)[None]
    weights = p.seeded("peepholes", (3, size))[[0, 2, 1]].reshape(1, -1) if peepholes else None
    identity = np.eye(4 * size, dtype=np.float32)[None]
    inputs = [sums.reshape(1, batch, -1), identity, 0 * identity[..., :size], None, None, None]
    _, h, c = run("LSTM", [*inputs, c, weights], 3, hidden_size=size, **attrs)
    return p.solved(tolerances.CELL, h=h, c=c)


def gru_cell(name: str, first: bool, **attrs: Any) -> Problem:
    p = Problem("cells", name, "onnx.gru_cell", **attrs)
    batch, size = 2, 21
    sums = p.seeded("sums", (batch, 3, size), 4)
    sums[:, 0] *= -1  # our u is ONNX's 1 - z, and 1 - sigmoid(s) = sigmoid(-s)
    h = None if first else p.seeded("previous_h", (batch, size))[None]
    identity = np.eye(3 * size, dtype=np.float32)[None]
    inputs = [sums.reshape(1, batch, -1), identity, identity[..., 2 * size :], None, None, h]
    return p.solved(tolerances.CELL, h=run("GRU", inputs, hidden_size=size, **attrs)[0])


def cells() -> Iterator[Problem]:
    yield lstm_cell("lstm", "gifo", first=False, peepholes=False)
    yield lstm_cell("lstm_peepholes", "iofg", first=False, peepholes=True)
    yield lstm_cell("lstm_first", "gifo", first=True, peepholes=True)
    three = activations("HardSigmoid", "Relu", "Softsign")
    yield lstm_cell("lstm_activations", "ifgo", first=False, peepholes=True, **three)
    yield gru_cell("gru", first=False)
    yield gru_cell("gru_first", first=True)
    yield gru_cell("gru_activations", first=False, **activations("Sigmoid", "Elu"))


def pool(name: str, op: str, shape: Shape, **attrs: Any) -> Problem:
    p = Problem("pool", f"{op.lower()}_{name}", "onnx." + op, **attrs)
    names = ["Y", "Indices"] if op == "MaxPool" else ["Y"]
    outputs = dict(zip(names, run(op, [p.seeded("X", shape)], len(names), **attrs), strict=True))
    return p.solved(tolerances.EXACT if "Max" in op else tolerances.POOL, **outputs)


def poolings() -> Iterator[Problem]:
    window: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 3]}
    for op in ["MaxPool", "AveragePool", "LpPool"]:
        yield pool("uneven_pads", op, (2, 3, 6, 8), pads=[0, 1, 2, 0], **window)
        yield pool("same_upper", op, (1, 9, 6, 7), auto_pad="SAME_UPPER", **window)
        yield pool("same_lower", op, (1, 9, 6, 7), auto_pad="SAME_LOWER", **window)
        yield pool("ceil", op, (1, 3, 6, 7), ceil_mode=1, **window)
        yield pool("dilated", op, (1, 2, 40), kernel_shape=[3], dilations=[4], pads=[2, 1])
        yield pool("3d", op, (1, 2, 4, 5, 6), kernel_shape=[2, 3, 2], strides=[2, 1, 2])
        yield pool("2d", "Global" + op, (2, 17, 5, 6))
    yield pool("column_major", "MaxPool", (2, 3, 6, 8), storage_order=1, **window)
    counted: dict[str, Any] = {"pads": [1, 1, 1, 0], "count_include_pad": 1, "ceil_mode": 1}
    yield pool("counted_pads", "AveragePool", (1, 3, 6, 7), **counted, **window)
    for power in [1, 3]:
        yield pool(str(power), "LpPool", (1, 3, 6, 8), p=power, **window)


def gemm(name: str, transposed: int = 0, accumulate: bool = False, function: str = "") -> Problem:
    attrs = activations(function) if function else {}
    p = Problem("dense", name, "onnx.Gemm", transB=transposed, **attrs)
    m, k, n = 3, 10, 19
    matrix = p.weights("B", (n, k) if transposed else (k, n), k)
    [y] = run("Gemm", [p.seeded("A", (m, k), 2), matrix, p.seeded("C", (n,))], transB=transposed)
    if function:
        parameters: dict[str, Any] = dict(
            zip(["alpha", "beta"], ACTIVATIONS[function], strict=False)
        )
        [y] = run(function, [y], **parameters)
    if accumulate:
        [y] = run("Add", [y, p.seeded("addend", (m, n))])
    return p.solved(tolerances.DENSE, Y=y)


def dense_layers() -> Iterator[Problem]:
    yield gemm("transposed", transposed=1)
    yield gemm("accumulate", accumulate=True)
    yield gemm("relu_accumulate", accumulate=True, function="Relu")
    for name in ["LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Elu"]:
        yield gemm(name.lower(), function=name)


def conv(name: str, op: str, shape: Shape, weights: Shape, **attrs: Any) -> Problem:
    p = Problem("conv", f"{op.lower()}_{name}", "onnx." + op, **attrs)
    outputs = weights[0] if op == "Conv" else weights[1] * attrs.get("group", 1)
    kernel = p.weights("W", weights, int(np.prod(weights[1:])))
    [y] = run(op, [p.seeded("X", shape, 2), kernel, p.seeded("B", (outputs,))], **attrs)
    return p.solved(tolerances.CONV, Y=y)


def convolutions() -> Iterator[Problem]:
    for op in ["Conv", "ConvTranspose"]:
        for auto_pad in ["SAME_UPPER", "SAME_LOWER"]:
            name = auto_pad.lower()
            yield conv(name + "_1d", op, (1, 3, 10), (3, 3, 4), auto_pad=auto_pad)
            yield conv(name, op, (1, 3, 4, 5), (3, 3, 3, 4), auto_pad=auto_pad, strides=[2, 3])
        yield conv("valid", op, (2, 2, 9), (2, 2, 3), auto_pad="VALID", kernel_shape=[3])
        yield conv("uneven_pads", op, (1, 3, 5, 6), (3, 3, 3, 4), pads=[0, 2, 1, 0], strides=[1, 2])
        yield conv("groups", op, (1, 6, 13), (6, 3, 3), group=2, dilations=[2], pads=[3, 1])
    yield conv("only_padding", "Conv", (1, 2, 3, 4), (3, 2, 2, 2), pads=[3, 0, 0, 4])
    spread: dict[str, Any] = {"strides": [2], "dilations": [2], "auto_pad": "SAME_LOWER"}
    yield conv("same_dilated", "ConvTranspose", (1, 3, 7), (3, 2, 3), **spread)
    longer: dict[str, Any] = {"strides": [2, 3], "pads": [1, 0, 0, 2], "output_padding": [1, 2]}
    yield conv("output_padding", "ConvTranspose", (1, 3, 3, 4), (3, 2, 3, 3), **longer)


def normalisations() -> Iterator[Problem]:
    for axis in [0, -1]:
        p = Problem("rows", f"softmax_axis_{axis % 3}", "onnx.Softmax", axis=axis)
        [y] = run("Softmax", [p.seeded("X", (4, 3, 11), 4)], axis=axis)
        yield p.solved(tolerances.SOFTMAX, Y=y)
    p = Problem("rows", "layer_norm", "onnx.LayerNormalization", axis=1, epsilon=0.01)
    x = p.seeded("X", (4, 3, 11), center=0.25)
    inputs = [x, p.seeded("Scale", (3, 11)), p.seeded("B", (3, 11))]
    y, mean, inverse = run("LayerNormalization", inputs, 3, **p.attrs)
    yield p.solved(tolerances.LAYER_NORM, Y=y, Mean=mean, InvStdDev=inverse)


def problems() -> Iterator[Problem]:
    yield from recurrent_layers()
    yield from cells()
    yield from poolings()
    yield from dense_layers()
    yield from convolutions()
    yield from normalisations()
