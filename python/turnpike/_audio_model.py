"""Guitar amp models, and others that turn a signal into a signal."""

from __future__ import annotations  # help() then shows the short names of types

import json

from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, audio
from ._errors import quoted, wrong_shape
from ._files import Source, load
from ._info import AudioModelInfo
from ._options import Backend, Isa, plan_settings, real
from ._plan import Plan


class AudioModel(Plan):
    """One stream through a NAM, RTNeural, AIDA-X or GuitarML model.

        amp = AudioModel("plexi.nam")
        output = amp(samples)

    Each call goes on where the last one ended. copy.copy() gives another stream of the same model.

    Args:
        path: The file's path, or its bytes.
        size: Which size of a slimmable model plays, from 0, the cheapest, to 1.
        sample_rate: The rate to run at, in Hz, if not the model's own. Nothing is resampled: a
            model without recurrent layers runs at whole multiples of its rate, and others only at
            their own.
        assumed_rate: The model's own rate, if its file states none. By default that is 44,100 for
            GuitarML and 48,000 for the others.
        backend: "highway" or "jit" forces that backend.
        max_isa: The widest instruction set to use.
    """

    _native: _native.AudioStream

    def __init__(
        self,
        path: Source,
        *,
        size: float = 1,
        sample_rate: float | None = None,
        assumed_rate: float | None = None,
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        settings = plan_settings(backend, max_isa) | {
            "size": real("size", size),
            "sample_rate": 0 if sample_rate is None else real("sample_rate", sample_rate),
            "assumed_rate": 0 if assumed_rate is None else real("assumed_rate", assumed_rate),
        }
        self._attach(load(path, lambda file: _native.audio_model(file, settings)))
        fields = self._native.info()
        fields["metadata"] = json.loads(fields["metadata"] or "{}")
        self._info = AudioModelInfo(**fields)

    def __call__(self, samples: ArrayLike) -> Floats:
        """Returns a new float32 array, with one frame for each frame of the samples.

        The samples are [frames, channels], where any knobs are the channels after the audio. A
        model with one input channel also takes [frames], and then gives [frames] if it has one
        output channel. Full scale is 1: an array of integers of up to 32 bits is taken for PCM,
        and scaled to that.

        If the output has NaN or infinity, the state is reset and Error is raised.
        """
        output: Floats | None = self._run(samples)
        if output is None:
            array = audio("samples", samples)
            output = self._run(array)
            if output is None:
                raise wrong_shape("samples", array.shape, self._expected(array.shape))
        return output

    def _expected(self, got: tuple[int, ...]) -> str:
        channels = self._info.input_channels
        expected = "[frames] or [frames, 1]" if channels == 1 else f"[frames, {channels}]"
        if len(got) == 2 and got[0] == channels:
            return expected + "; transpose audio that is [channels, frames]"
        if len(got) == 2 and channels == 1:
            return expected + "; give each channel its own copy of the model"
        return expected

    def reset(self) -> None:
        """Returns to the state of a new model, which is the one that a long silence leaves."""
        self._native.reset()

    @property
    def sample_rate(self) -> float:
        """The rate that the samples must have, in Hz."""
        return self._info.sample_rate

    @property
    def info(self) -> AudioModelInfo:
        """The model's format, channels and metadata."""
        return self._info

    def __repr__(self) -> str:
        info = self._info
        name = f" {quoted(info.name)}" if info.name else ""
        return (
            f"<turnpike.AudioModel{name}: {info.format} {info.architecture}, "
            f"{info.sample_rate:g} Hz, {info.input_channels} -> {info.output_channels} channels>"
        )
