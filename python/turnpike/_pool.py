"""Pooling over 1, 2 or 3 spatial axes."""

from __future__ import annotations  # help() then shows the short names of types

import copy
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, floats
from ._errors import error, invalid, wrong_shape
from ._options import (
    Backend,
    Isa,
    Layout,
    Settings,
    choice,
    flag,
    integer,
    is_sequence,
    plan_settings,
)
from ._windows import Padding, PerAxis, Windowed, extent, split_item, window_settings, with_sizes

Kind = Literal["max", "average", "lp"]
Indices = Literal["plane", "tensor", "tensor_column_major"]
# PoolIndices starts with `none` and `window`, which only serves the backward pass.
NO_INDICES, FIRST_INDICES = 0, 2


class Pool(Windowed):
    """Max, average or Lp pooling over 1, 2 or 3 spatial axes.

        halved = Pool("max", 2)(x)
        means = Pool("average", adaptive=1)(x)

    The first call with a new shape makes a plan for it, and the 8 latest plans are kept.
    describe(), `backend` and `isa` tell of the last one used, at first that of a single window.

    Args:
        kind: What a window gives.
        kernel: The window's size: one number, or one for each axis.
        stride: Likewise. By default it is the kernel, as in PyTorch and Keras.
        padding: One number, or for each axis a number or (before, after). "valid" is none. "same"
            or "same_upper" gives ceil(size / stride) outputs, with an odd unit of padding after
            the input, and "same_lower" has it before.
        dilation: The distance between a window's taps.
        ceil_mode: Whether a last window may reach past the padding.
        count_padding: Whether padding counts in an average's divisor. PyTorch's default is True.
        p: The exponent of "lp".
        adaptive: The output's sizes, in place of a kernel. 1 is global pooling, and None for an
            axis keeps its size.
        layout: Of x and y.
        backend: "highway" or "jit" forces that backend.
        max_isa: The widest instruction set to use.
    """

    def __init__(
        self,
        kind: Kind,
        kernel: PerAxis | None = None,
        *,
        stride: PerAxis | None = None,
        padding: Padding = 0,
        dilation: PerAxis = 1,
        ceil_mode: bool = False,
        count_padding: bool = False,
        p: int = 2,
        adaptive: int | Sequence[int | None] | None = None,
        layout: Layout = "channels_first",
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        self._settings: Settings = plan_settings(backend, max_isa) | {
            "kind": choice("kind", kind, Kind),
            "layout": choice("layout", layout, Layout),
            "ceil_mode": flag("ceil_mode", ceil_mode),
            "count_padding": flag("count_padding", count_padding),
            "p": integer("p", p),
        }
        if (kernel is None) == (adaptive is None):
            raise error("invalid_argument", "expected either `kernel` or `adaptive`")
        window = f"kernel {kernel}" if adaptive is None else f"adaptive {adaptive}"
        self._summary = f"{kind}, {window}"
        kernel = 1 if kernel is None else kernel
        # The axes are settled once a call gives the rank. The caller's lists may change by then.
        self._windows: dict[str, Any] = copy.deepcopy(
            {
                "kernel": kernel,
                "stride": kernel if stride is None else stride,
                "padding": padding,
                "dilation": dilation,
                "adaptive": _output_sizes(adaptive),
            }
        )
        given = [(name, value) for name, value in self._windows.items() if is_sequence(value)]
        self._ranks = (len(given[0][1]),) if given else (1, 2, 3)
        if self._ranks[0] not in (1, 2, 3):
            raise invalid(*given[0], "1, 2 or 3 axes")
        self._channels_first = layout == "channels_first"
        self._plans = {}

        # A first, small plan lets the library refuse bad settings here, and not in a later call.
        # Whether the padding leaves a window without input depends on the size, so that waits.
        first = self._settings | window_settings(self._ranks[0], **self._windows)
        first |= {"channels": 1, "indices": NO_INDICES}
        for axis in first["axes"]:
            axis.update({side: min(axis[side], 0) for side in ("pad_before", "pad_after")})
        self._attach(_native.pool(with_sizes(first, [extent(axis) for axis in first["axes"]])))
        # Without the padding, that plan must never answer a call.
        self._run = lambda x: None

    def __call__(self, x: ArrayLike) -> Floats:
        """Takes [batch, channels, spatial...], and returns a new float32 array of that layout.

        With "channels_last", that is [batch, spatial..., channels].
        """
        y: Floats | None = self._run(x)
        if y is None:
            y = self._run_anew(floats("x", x), NO_INDICES)
            assert y is not None
        return y

    def with_indices(
        self, x: ArrayLike, indices: Indices = "plane"
    ) -> tuple[Floats, NDArray[np.int64]]:
        """Returns the maxima, and where each was found.

        "plane" counts within one channel, as PyTorch does. "tensor" counts within the whole
        channels-first tensor, as ONNX does, and "tensor_column_major" is its storage_order=1.
        """
        form = FIRST_INDICES + choice("indices", indices, Indices)
        y, places = self._run_anew(floats("x", x), form)
        return y, places

    def _run_anew(self, x: Floats, indices: int) -> Any:
        rank = x.ndim - 2
        if rank not in self._ranks:
            axes = "channels, spatial..." if self._channels_first else "spatial..., channels"
            ranks = self._ranks[0] if len(self._ranks) == 1 else "1, 2 or 3"
            raise wrong_shape("x", x.shape, f"[batch, {axes}] with {ranks} spatial axes")
        channels, sizes = split_item(x, rank, self._channels_first)

        def make() -> _native.Layer:
            settings = self._settings | window_settings(rank, **self._windows)
            settings |= {"channels": channels, "indices": indices}
            return _native.pool(with_sizes(settings, sizes))

        return self._run_planned(x, (channels, sizes, indices), make)

    def __repr__(self) -> str:
        return f"<turnpike.Pool: {self._summary}>"


def _output_sizes(adaptive: Any) -> Any:
    """To the library, 0 is an axis that is not adaptive."""
    if is_sequence(adaptive):
        return [_output_sizes(size) for size in adaptive]
    if adaptive is not None and integer("adaptive", adaptive) < 1:
        raise invalid("adaptive", adaptive, "at least 1")
    return adaptive or 0
