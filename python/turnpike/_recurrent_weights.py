"""Works out a recurrent layer from its weights, under the names that a framework gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from ._arrays import Floats, floats, with_shape
from ._errors import error, invalid, listed, quoted, shape_text, wrong_shape, wrong_type
from ._options import Format

Weights = Mapping[str, ArrayLike] | Sequence[ArrayLike]

CELLS = {4: "lstm", 3: "gru", 1: "rnn"}  # by the number of gates
KERAS_NAMES = ("kernel", "recurrent_kernel", "bias")


@dataclass
class Stack:
    format: Format
    cell: str
    input_size: int
    hidden_size: int
    directions: int
    layers: int = 1
    projection_size: int = 0
    gru_reset: str | None = None  # if the weights tell
    # With the fields of the library's RecurrentWeights.
    entries: list[dict[str, Floats]] = field(default_factory=list)


class _Tensors:
    """The arrays whose names start with the prefix. It notes which of them have been taken."""

    def __init__(self, weights: Mapping[str, ArrayLike], prefix: str) -> None:
        self._weights = weights
        self._prefix = prefix
        self.left = [name for name in weights if str(name).startswith(prefix)]

    def __contains__(self, name: str) -> bool:
        return self._weights.get(self._prefix + name) is not None

    def label(self, name: str) -> str:
        return f"weights[{quoted(self._prefix + name)}]"

    def _array(self, name: str) -> Floats:
        if name not in self:
            raise error("invalid_argument", f"weights: {quoted(self._prefix + name)} is missing")
        return floats(self.label(name), self._weights[self._prefix + name])

    def shape(self, name: str, *axes: str) -> tuple[int, ...]:
        shape = self._array(name).shape
        if len(shape) != len(axes) or 0 in shape:
            raise wrong_shape(self.label(name), shape, shape_text(*axes))
        return shape

    def is_flat(self, name: str) -> bool:
        return self._array(name).ndim == 1

    def take(self, name: str, *shape: int) -> Floats:
        array = with_shape(self.label(name), self._array(name), shape)
        self.left.remove(self._prefix + name)
        return array

    def cell(self, name: str, rows: int, hidden: int) -> str:
        if rows % hidden or rows // hidden not in CELLS:
            expected = f"4, 3 or 1 gates of {hidden} units, for an LSTM, a GRU or an RNN"
            raise wrong_shape(self.label(name), self._array(name).shape, expected)
        return CELLS[rows // hidden]


def read_weights(weights: Weights, prefix: str) -> Stack:
    if not isinstance(prefix, str):
        raise wrong_type("prefix", repr(prefix), "a string")
    if isinstance(weights, list | tuple):
        weights = _keras_by_name(weights)
    if not isinstance(weights, Mapping):
        raise wrong_type("weights", type(weights).__name__, "a dict of arrays, or Keras's list")
    tensors = _Tensors(weights, prefix)
    if "weight_ih_l0" in tensors or "weight_ih" in tensors:
        stack = _from_pytorch(tensors)
    elif "W" in tensors:
        stack = _from_onnx(tensors)
    elif "kernel" in tensors:
        stack = _from_keras(tensors)
    else:
        first = listed(prefix + name for name in ("weight_ih_l0", "weight_ih", "W", "kernel"))
        expected = f"one of {first}; `prefix` picks a layer of a larger model"
        got = listed(list(weights)[:8]) + (", ..." if len(weights) > 8 else "")
        raise invalid("weights", got, expected)
    if unknown := [name for name in tensors.left if weights[name] is not None]:
        raise error("invalid_argument", f"weights: the layer has no use for {listed(unknown)}")
    return stack


def _from_pytorch(tensors: _Tensors) -> Stack:
    first = "_l0" if "weight_ih_l0" in tensors else ""  # an LSTMCell has no layer's number
    _, inputs = tensors.shape("weight_ih" + first, "gates * hidden", "inputs")
    rows, outputs = tensors.shape("weight_hh" + first, "gates * hidden", "hidden")
    is_projected = "weight_hr" + first in tensors
    hidden = outputs
    if is_projected:
        _, hidden = tensors.shape("weight_hr" + first, "projection", "hidden")
    cell = tensors.cell("weight_hh" + first, rows, hidden)
    directions = ["", "_reverse"] if "weight_ih_l0_reverse" in tensors else [""]
    layers = [first]
    while f"weight_ih_l{len(layers)}" in tensors:
        layers.append(f"_l{len(layers)}")

    stack = Stack("pytorch", cell, inputs, hidden, len(directions), len(layers))
    stack.projection_size = outputs if is_projected else 0
    has_bias = "bias_ih" + first in tensors or "bias_hh" + first in tensors
    for layer in layers:
        for suffix in (layer + direction for direction in directions):
            entry = {
                "input": tensors.take("weight_ih" + suffix, rows, inputs),
                "recurrent": tensors.take("weight_hh" + suffix, rows, outputs),
            }
            if has_bias:
                entry["input_bias"] = tensors.take("bias_ih" + suffix, rows)
                entry["recurrent_bias"] = tensors.take("bias_hh" + suffix, rows)
            if is_projected:
                entry["projection"] = tensors.take("weight_hr" + suffix, outputs, hidden)
            stack.entries.append(entry)
        inputs = outputs * len(directions)
    return stack


def _from_onnx(tensors: _Tensors) -> Stack:
    _, _, inputs = tensors.shape("W", "directions", "gates * hidden", "inputs")
    directions, rows, hidden = tensors.shape("R", "directions", "gates * hidden", "hidden")
    if directions > 2:
        raise wrong_shape(tensors.label("R"), (directions, rows, hidden), "1 or 2 directions")
    cell = tensors.cell("R", rows, hidden)
    entry = {
        "input": tensors.take("W", directions, rows, inputs),
        "recurrent": tensors.take("R", directions, rows, hidden),
    }
    if "B" in tensors:
        entry["bias"] = tensors.take("B", directions, 2 * rows)
    if "P" in tensors:
        entry["peepholes"] = tensors.take("P", directions, 3 * hidden)
    return Stack("onnx", cell, inputs, hidden, directions, entries=[entry])


def _keras_by_name(arrays: Sequence[ArrayLike]) -> dict[str, ArrayLike]:
    if len(arrays) not in (2, 3, 4, 6):
        expected = "the 2 or 3 of Keras's get_weights(), or twice that if bidirectional"
        raise invalid("weights", f"{len(arrays)} arrays", expected)
    names = list(KERAS_NAMES[: 2 if len(arrays) % 3 else 3])
    return dict(zip(names + ["backward_" + name for name in names], arrays, strict=False))


def _from_keras(tensors: _Tensors) -> Stack:
    inputs, _ = tensors.shape("kernel", "inputs", "gates * hidden")
    hidden, columns = tensors.shape("recurrent_kernel", "hidden", "gates * hidden")
    cell = tensors.cell("recurrent_kernel", columns, hidden)
    directions = ["", "backward_"] if "backward_kernel" in tensors else [""]
    stack = Stack("keras", cell, inputs, hidden, len(directions))
    if cell == "gru" and "bias" in tensors:
        stack.gru_reset = "before" if tensors.is_flat("bias") else "after"
    for direction in directions:
        entry = {
            "input": tensors.take(direction + "kernel", inputs, columns),
            "recurrent": tensors.take(direction + "recurrent_kernel", hidden, columns),
        }
        if "bias" in tensors:
            shape = (2, columns) if stack.gru_reset == "after" else (columns,)
            entry["bias"] = tensors.take(direction + "bias", *shape)
        stack.entries.append(entry)
    return stack
