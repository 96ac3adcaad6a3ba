"""What convolution and pooling share: settings for each axis, and a plan for each input size."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal

from . import _native
from ._arrays import Floats
from ._errors import invalid, wrong_shape
from ._options import Settings, choice, integer, is_sequence
from ._plan import Plan

PerAxis = int | Sequence[int]
PaddingName = Literal["valid", "same_upper", "same_lower", "same"]
Padding = int | Sequence[int | Sequence[int]] | PaddingName

# Each plan of a convolution packs the weights again, so signals of ever new lengths need a bound.
KEPT_PLANS = 8


def _each(name: str, value: Any, rank: int, hint: str = "") -> list[Any]:
    if not is_sequence(value):
        return [value] * rank
    if len(value) != rank:
        raise invalid(name, value, f"one entry for each of {rank} spatial axes{hint}")
    return list(value)


def window_settings(rank: int, padding: Any, **per_axis: Any) -> Settings:
    """Returns `padding`, and `axes` without their sizes."""
    mode = 0
    if isinstance(padding, str):
        mode = choice("padding", "same_upper" if padding == "same" else padding, PaddingName)
        padding = 0
    axes = []
    for entry in _each("padding", padding, rank, ", each a number or (before, after)"):
        pair = entry if is_sequence(entry) else (entry, entry)
        if len(pair) != 2:
            raise invalid("padding", entry, "a number or (before, after)")
        before, after = (integer("padding", amount) for amount in pair)
        axes.append({"pad_before": before, "pad_after": after})
    for name, value in per_axis.items():
        for axis, entry in zip(axes, _each(name, value, rank), strict=True):
            axis[name] = integer(name, entry)
    return {"padding": mode, "axes": axes}


def extent(axis: dict[str, int]) -> int:
    """Of a window. A bad setting still gives a size, so that the library refuses it by name."""
    return min(max((axis["kernel"] - 1) * axis["dilation"] + 1, 1), 2**62)


def with_sizes(settings: Settings, sizes: Sequence[int]) -> Settings:
    axes = [axis | {"size": size} for axis, size in zip(settings["axes"], sizes, strict=True)]
    return settings | {"axes": axes}


def split_item(x: Floats, rank: int, channels_first: bool) -> tuple[int, tuple[int, ...]]:
    """Returns the channels and the spatial sizes."""
    item = x.shape[-rank - 1 :]
    channels, sizes = (item[0], item[1:]) if channels_first else (item[-1], item[:-1])
    # To the library, an axis of size 0 does not exist.
    if 0 in sizes:
        raise wrong_shape("x", x.shape, "no empty spatial axis")
    return channels, sizes


class Windowed(Plan):
    """The library's plans fix the spatial sizes, which here come with each call."""

    _plans: dict[Hashable, tuple[_native.Layer, Callable[[object], Any]]]

    def _run_planned(self, x: Floats, key: Hashable, make: Callable[[], _native.Layer]) -> Any:
        if key in (plans := self._plans):
            plan, run = plans[key]
        else:
            plan = make()
            run = plan.runner()
            # Other threads and copies may be reading the dict, so it is replaced, never changed.
            self._plans = dict([*plans.items(), (key, (plan, run))][-KEPT_PLANS:])
        self._native = plan
        result = run(x)
        # __call__ tries this plan first next time, and must not get a pair with indices.
        if not isinstance(result, tuple):
            self._run = run
        return result
