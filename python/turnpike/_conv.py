"""Convolution over 1 or 2 spatial axes."""

from __future__ import annotations  # help() then shows the short names of types

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, floats, with_shape
from ._errors import invalid, shape_text, wrong_shape
from ._options import (
    Activation,
    Backend,
    Format,
    Isa,
    Layout,
    Settings,
    Storage,
    activation_settings,
    choice,
    flag,
    integer,
    plan_settings,
)
from ._windows import Padding, PerAxis, Windowed, extent, split_item, window_settings, with_sizes


class Conv(Windowed):
    """y = activation(x convolved with the weight + bias), over 1 or 2 spatial axes.

        conv = Conv(layer.weight, layer.bias, padding=1, activation="relu")
        y = conv(x)

    The first call with new spatial sizes makes a plan for them, and the 8 latest plans are kept.
    describe(), `backend` and `isa` tell of the last one used, at first that of a single window.

    Args:
        weight: As the framework that `format` names has it. It is copied.
                               convolution                     transposed
                pytorch, onnx  [out, in / groups, kernel...]   [in, out / groups, kernel...]
                keras          [kernel..., in / groups, out]   [kernel..., out / groups, in]
            Reshape the kernel of Keras's depthwise layer to [kernel..., 1, -1].
        bias: [out], or None for zeros.
        stride, dilation: One number, or one for each axis.
        padding: Zeros around the input: one number, or for each axis a number or (before, after).
            "valid" is none. "same" or "same_upper" gives ceil(size / stride) outputs, with an odd
            unit of padding after the input, and "same_lower" has it before.
        groups: Cuts the channels into that many independent runs.
        transposed: Whether the stride enlarges the image. The padding is then cut from the output.
        output_padding: If transposed, more outputs at the end of each axis.
        format: Whose layout the weight has.
        layout: Of x and y. By default "channels_last" for Keras, and else "channels_first".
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
        stride: PerAxis = 1,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        transposed: bool = False,
        output_padding: PerAxis = 0,
        format: Format = "pytorch",
        layout: Layout | None = None,
        activation: Activation = "identity",
        storage: Storage = "f32",
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        if layout is None:
            layout = "channels_last" if format == "keras" else "channels_first"
        settings: Settings = plan_settings(backend, max_isa, storage) | {
            "format": choice("format", format, Format),
            "layout": choice("layout", layout, Layout),
            "groups": integer("groups", groups),
            "transposed": flag("transposed", transposed),
            "activation": activation_settings("activation", activation),
            "weight": floats("weight", weight).copy(),
        }
        shape = settings["weight"].shape
        if len(shape) not in (3, 4):
            raise wrong_shape("weight", shape, "2 axes of channels, and a kernel of 1 or 2 axes")
        if format == "keras":
            *kernel, per_group, whole = shape
        else:
            whole, per_group, *kernel = shape
        if groups < 1 or whole % groups:
            raise invalid("groups", groups, f"a divisor of the weight's {whole} channels")
        grouped = integer("groups", per_group * settings["groups"])
        inputs, outputs = (whole, grouped) if transposed else (grouped, whole)
        settings |= {"input_channels": inputs, "output_channels": outputs}
        if bias is not None:
            settings["bias"] = with_shape("bias", floats("bias", bias), (outputs,)).copy()
        settings |= window_settings(
            len(kernel),
            padding,
            kernel=kernel,
            stride=stride,
            dilation=dilation,
            output_padding=output_padding,
        )
        self._settings = settings
        self._channels_first = layout == "channels_first"
        self._plans = {}

        # A first, small plan lets the library refuse bad settings here, and not in a later call.
        sizes = [
            min(max(1 + axis["pad_before"] + axis["pad_after"], 1), 2**62)
            if transposed
            else extent(axis)
            for axis in settings["axes"]
        ]
        self._attach(_native.conv(with_sizes(settings, sizes)))

    def __call__(self, x: ArrayLike) -> Floats:
        """Takes [batch, channels, spatial...], and returns a new float32 array of that layout.

        With "channels_last", that is [batch, spatial..., channels]. The batch may be left out.
        """
        y: Floats | None = self._run(x)
        return self._run_anew(floats("x", x)) if y is None else y

    def _run_anew(self, x: Floats) -> Floats:
        rank, inputs = len(self._settings["axes"]), self._settings["input_channels"]
        if x.ndim - rank in (1, 2):
            channels, sizes = split_item(x, rank, self._channels_first)
            if channels == inputs:
                y: Floats = self._run_planned(
                    x, sizes, lambda: _native.conv(with_sizes(self._settings, sizes))
                )
                return y
        spatial = "length" if rank == 1 else "height, width"
        axes = (inputs, spatial) if self._channels_first else (spatial, inputs)
        raise wrong_shape("x", x.shape, f"{shape_text('batch', *axes)} or {shape_text(*axes)}")

    def __repr__(self) -> str:
        settings = self._settings
        return (
            f"<turnpike.Conv: {settings['input_channels']} -> {settings['output_channels']} "
            f"channels, kernel {[axis['kernel'] for axis in settings['axes']]}"
            f"{', transposed' if settings['transposed'] else ''}>"
        )
