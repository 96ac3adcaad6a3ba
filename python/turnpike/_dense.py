"""The dense layer."""

from __future__ import annotations  # help() then shows the short names of types

from typing import Literal

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, floats, with_shape
from ._errors import wrong_shape
from ._options import Activation, Backend, Isa, Storage, activation_settings, choice, plan_settings
from ._plan import Plan

Order = Literal["output_major", "input_major"]


class Dense(Plan):
    """y = activation(x W + bias), on weights that are copied and packed once.

        dense = Dense(linear.weight, linear.bias, activation="relu")
        y = dense(x)

    Args:
        weight: [outputs, inputs], as in PyTorch.
        bias: [outputs], or None for zeros.
        order: "input_major" takes a weight of [inputs, outputs], as in Keras.
        activation: A name, (name, alpha) or (name, alpha, beta), as in ("leaky_relu", 0.2).
        storage: "f16" or "bf16" rounds the weights to 16 bits. Arithmetic stays float32.
        backend: "highway" or "jit" forces that backend.
        max_isa: The widest instruction set to use.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        *,
        order: Order = "output_major",
        activation: Activation = "identity",
        storage: Storage = "f32",
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        settings = plan_settings(backend, max_isa, storage)
        settings["order"] = choice("order", order, Order)
        settings["activation"] = activation_settings("activation", activation)
        matrix = floats("weight", weight)
        if matrix.ndim != 2:
            axes = "[outputs, inputs]" if order == "output_major" else "[inputs, outputs]"
            raise wrong_shape("weight", matrix.shape, axes)
        self._outputs, self._inputs = matrix.shape[:: 1 if order == "output_major" else -1]
        settings |= {"weight": matrix, "input_size": self._inputs, "output_size": self._outputs}
        if bias is not None:
            settings["bias"] = with_shape("bias", floats("bias", bias), (self._outputs,))
        self._attach(_native.dense(settings))

    def __call__(self, x: ArrayLike) -> Floats:
        """Takes [..., inputs], and returns a new float32 array of [..., outputs]."""
        y: Floats | None = self._run(x)
        if y is None:
            array = floats("x", x)
            y = self._run(array)
            if y is None:
                raise wrong_shape("x", array.shape, f"[..., {self._inputs}]")
        return y

    def __repr__(self) -> str:
        return f"<turnpike.Dense: {self._inputs} -> {self._outputs}>"
