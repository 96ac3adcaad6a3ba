"""LSTM, GRU and RNN layers."""

from __future__ import annotations  # help() then shows the short names of types

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, converted, floats, read_only, with_shape
from ._errors import error, invalid, quoted, shape_text, wrong_shape, wrong_type
from ._options import (
    Activation,
    Backend,
    Format,
    Isa,
    Settings,
    Storage,
    activation_settings,
    choice,
    flag,
    integer,
    plan_settings,
    real,
)
from ._plan import Plan
from ._recurrent_weights import Weights, read_weights

Cell = Literal["lstm", "gru", "rnn"]
Direction = Literal["forward", "reverse", "bidirectional"]
SequenceLayout = Literal["time_major", "batch_major", "time_major_split"]
GruReset = Literal["by_format", "before", "after"]
Role = Literal["gate", "candidate", "output"]

LAYOUTS: dict[Format, SequenceLayout] = {
    "pytorch": "time_major",
    "onnx": "time_major_split",
    "keras": "batch_major",
}


class Recurrent(Plan):
    """An LSTM, GRU or RNN, with the state of one batch of streams.

        lstm = Recurrent(torch_lstm.state_dict())
        y = lstm(x)

    Each call goes on where the last one ended, so call reset() between unrelated sequences.
    copy.copy() gives a second state for the same weights.

    Args:
        weights: Their names tell the framework, and their shapes the cell, sizes, layers and
            directions. They are copied.
                PyTorch  the state_dict() of an LSTM, GRU or RNN, or of one of their cells
                ONNX     a dict of "W" and "R", and optionally "B" and "P"
                Keras    the list from get_weights() of a layer, or of a Bidirectional one
        prefix: Takes only the weights whose names start with this, as in "encoder.lstm.".
        layout: By default, that of the framework. PyTorch's batch_first is "batch_major".
                                  x                       y
                time_major        [steps, batch, inputs]  [steps, batch, directions * outputs]
                batch_major       [batch, steps, inputs]  [batch, steps, directions * outputs]
                time_major_split  [steps, batch, inputs]  [steps, directions, batch, outputs]
        direction: "reverse" runs weights for one direction backwards. y stays in time order.
        activations: Replaces any of "gate" (sigmoid), "candidate" (tanh) and "output" (tanh).
            PyTorch's nonlinearity="relu" is {"candidate": "relu"}.
        reverse_activations: The same for the second direction, if it differs.
        gru_reset: Whether a GRU resets h "before" or "after" the recurrent product. ONNX's
            linear_before_reset=1 is "after". The bias of a Keras layer tells by its shape.
        coupled_gates: In an LSTM, the forget gate is 1 minus the input gate.
        clip: Bounds the argument of each gate and of the candidate.
        zoneout_cell, zoneout_hidden: The share of the old c and h that the state keeps at a step.
        storage: "f16" or "bf16" rounds the weights to 16 bits. Arithmetic stays float32.
        backend: "highway" or "jit" forces that backend.
        max_isa: The widest instruction set to use.
    """

    _native: _native.RecurrentStream

    def __init__(
        self,
        weights: Weights,
        *,
        prefix: str = "",
        layout: SequenceLayout | None = None,
        direction: Direction | None = None,
        activations: Mapping[Role, Activation] | None = None,
        reverse_activations: Mapping[Role, Activation] | None = None,
        gru_reset: GruReset = "by_format",
        coupled_gates: bool = False,
        clip: float | None = None,
        zoneout_cell: float = 0,
        zoneout_hidden: float = 0,
        storage: Storage = "f32",
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        self._stack = stack = read_weights(weights, prefix)
        self._layout = LAYOUTS[stack.format] if layout is None else layout
        if direction is None:
            direction = "bidirectional" if stack.directions == 2 else "forward"
        self._direction = direction
        reset = stack.gru_reset if stack.gru_reset and gru_reset == "by_format" else gru_reset
        settings = plan_settings(backend, max_isa, storage) | {
            "weights": stack.entries,
            "format": choice("format", stack.format, Format),
            "cell": choice("cell", stack.cell, Cell),
            "input_size": stack.input_size,
            "hidden_size": stack.hidden_size,
            "projection_size": stack.projection_size,
            "layers": stack.layers,
            "layout": choice("layout", self._layout, SequenceLayout),
            "direction": choice("direction", direction, Direction),
            "activations": _roles("activations", {} if activations is None else activations),
            "gru_reset": choice("gru_reset", reset, GruReset),
            "coupled_gates": flag("coupled_gates", coupled_gates),
            "clip": None if clip is None else real("clip", clip),
            "zoneout_cell": real("zoneout_cell", zoneout_cell),
            "zoneout_hidden": real("zoneout_hidden", zoneout_hidden),
        }
        if reverse_activations is not None:
            settings["reverse_activations"] = _roles("reverse_activations", reverse_activations)
        if (direction == "bidirectional") != (stack.directions == 2):
            expected = '"bidirectional"' if stack.directions == 2 else '"forward" or "reverse"'
            raise invalid("direction", quoted(direction), f"{expected} for these weights")
        self._attach(_native.recurrent(settings))
        stack.entries = []  # the plan has its own copy

    def __call__(self, x: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Runs any number of steps, and returns the output of each in a new float32 array.

        x and y are as `layout` says, or both without the batch axis. The first call after a reset
        sets the batch. `lengths` has the valid steps of each item: outputs past them are 0, and
        the state is that of the last valid step.
        """
        y: Floats | None = self._run(x) if lengths is None else None
        return self._run_converted(floats("x", x), lengths) if y is None else y

    def _run_converted(self, x: Floats, lengths: ArrayLike | None) -> Floats:
        inputs, batch_axis = self._stack.input_size, 0 if self._layout == "batch_major" else 1
        if x.ndim not in (2, 3) or x.shape[-1] != inputs:
            axes = "steps, batch" if batch_axis else "batch, steps"
            raise wrong_shape("x", x.shape, f"[{axes}, {inputs}] or [steps, {inputs}]")
        counts = []
        if lengths is not None:
            batch = x.shape[batch_axis] if x.ndim == 3 else 1
            array = np.atleast_1d(converted("lengths", lengths, np.dtype(np.int32)))
            counts = with_shape("lengths", array, (batch,)).tolist()
        y = self._native.run_with_lengths(x, counts)
        assert y is not None
        return y

    def reset(self, item: int | None = None) -> None:
        """Sets h and c to zero, and lets the batch change. With `item`, only that one restarts."""
        self._native.reset(None if item is None else integer("item", item))

    @property
    def h(self) -> Floats:
        """A read-only copy of h, as [layers * directions, batch, outputs]. Assign to set it."""
        return read_only(self._native.get("h"))

    @h.setter
    def h(self, values: ArrayLike) -> None:
        self._set("h", values, self._stack.projection_size or self._stack.hidden_size)

    @property
    def c(self) -> Floats:
        """The same for an LSTM's c, as [layers * directions, batch, hidden]."""
        self._require_c()
        return read_only(self._native.get("c"))

    @c.setter
    def c(self, values: ArrayLike) -> None:
        self._require_c()
        self._set("c", values, self._stack.hidden_size)

    def _require_c(self) -> None:
        if self._stack.cell != "lstm":
            raise error("invalid_argument", "c: only an LSTM has it", AttributeError)

    def _set(self, part: str, values: ArrayLike, size: int) -> None:
        array, passes = floats(part, values), self._stack.layers * self._stack.directions
        if array.ndim not in (2, 3) or (array.shape[0], array.shape[-1]) != (passes, size):
            raise wrong_shape(part, array.shape, shape_text(passes, "batch", size))
        self._native.set(part, array, array.shape[1] if array.ndim == 3 else 1)

    def __repr__(self) -> str:
        stack = self._stack
        layers = f", {stack.layers} layers" if stack.layers > 1 else ""
        return (
            f"<turnpike.Recurrent: {stack.cell} {stack.input_size} -> "
            f"{stack.projection_size or stack.hidden_size}{layers}, "
            f"{self._direction}, {self._layout}>"
        )


def _roles(name: str, activations: Mapping[Role, Activation]) -> Settings:
    if not isinstance(activations, Mapping):
        raise wrong_type(name, quoted(activations), 'a dict, as in {"candidate": "relu"}')
    for role in activations:
        choice(name, role, Role)
    return {
        role: activation_settings(f"{name}[{quoted(role)}]", activation)
        for role, activation in activations.items()
    }
