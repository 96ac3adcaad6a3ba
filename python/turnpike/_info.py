"""What models and their files tell about themselves."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True, match_args=False)
class AudioModelInfo:
    """What an audio model tells about itself.

    Attributes:
        format: "NAM", "RTNeural" or "GuitarML".
        architecture: Of the size that plays, as in "WaveNet" or "LSTM".
        sample_rate: The rate that it runs at, in Hz.
        has_stated_rate: Whether the file gives a rate. If not, the model's own is an assumption.
        input_channels: The audio, and then any knobs.
        output_channels: Of the result.
        look_back: How many earlier frames its convolutions reach.
        is_recurrent: Whether it remembers for longer than that.
        weights: How many the size that plays has.
        sizes: For each size of the model, the least `size` that picks it.
        metadata: As in the file. The model applies none of it.
        name, author: From the metadata, or empty.
        loudness: Of the output in dBFS, or None.
        input_level_dbu, output_level_dbu: The analogue level of a full-scale sine, or None.
    """

    format: str
    architecture: str
    sample_rate: float
    has_stated_rate: bool
    input_channels: int
    output_channels: int
    look_back: int
    is_recurrent: bool
    weights: int
    sizes: tuple[float, ...]
    metadata: dict[str, Any]
    name: str
    author: str
    loudness: float | None
    input_level_dbu: float | None
    output_level_dbu: float | None


@dataclass(frozen=True, kw_only=True, match_args=False)
class TensorInfo:
    """An input, an output or a carried value of a network.

    Attributes:
        name: As in the file.
        dtype: float32, int64 or bool. Narrower types of the file are widened to these.
        shape: Only Network.inspect gives -1, for an axis that the file leaves open.
        axis_names: What the file calls each axis, which may be "".
        has_shape: Only Network.inspect gives False, if the file does not even state the rank.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    axis_names: tuple[str, ...]
    has_shape: bool


@dataclass(frozen=True, kw_only=True, match_args=False)
class NetworkInfo:
    """What a network or its file tells about itself.

    Attributes:
        inputs, outputs: What a call takes and gives, by name and in the file's order.
            Network.inspect lists all that the file has.
        carried: The values that the state holds, under the names of their inputs.
        producer: The program that wrote the file, and its version.
        opset: The version of ONNX's operators.
        weights: How many floating-point constants the file has.
        operators: How many nodes the file has of each operator.
        unsupported: Those of the operators that do not load.
        metadata: As in the file.
    """

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    carried: dict[str, TensorInfo]
    producer: str
    opset: int
    weights: int
    operators: dict[str, int]
    unsupported: tuple[str, ...]
    metadata: dict[str, str]


def network_info(fields: dict[str, Any]) -> NetworkInfo:
    for group in ("inputs", "outputs", "carried"):
        fields[group] = {tensor["name"]: TensorInfo(**tensor) for tensor in fields[group]}
    return NetworkInfo(**fields)
