"""Small neural networks, straight from their ONNX files."""

from __future__ import annotations  # help() then shows the short names of types

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, converted, numbers, read_only, with_shape
from ._errors import error, invalid, listed, quoted, wrong_type
from ._files import Source, load
from ._info import NetworkInfo, TensorInfo, network_info
from ._options import Backend, Isa, Settings, Storage, integer, is_sequence, plan_settings
from ._plan import Plan


class Network(Plan):
    """One stream through an ONNX model, whose shapes are all fixed when it is loaded.

        vad = Network("silero_vad.onnx", shapes={"input": (1, 576), "state": (2, 1, 128)},
                      constants={"sr": 16000}, carry={"stateN": "state"})
        probability = vad({"input": frame})["output"]

    copy.copy() gives another stream of the same model.

    Args:
        path: The file's path, or its bytes. A model with a separate file of weights needs its path.
        shapes: Settles the axes that the file leaves open: the whole shape for an input's name, or
            one size for an axis's name.
        constants: Inputs that never change, and that a call then does not take. Each is an array,
            or one number for all of its elements.
        carry: For an output's name, the input that it feeds in the next call. A call then neither
            takes nor gives the value: it is in `carried`, and starts at zero.
        storage: "f16" or "bf16" rounds the weights to 16 bits. Arithmetic stays float32.
        backend: "highway" or "jit" forces that backend.
        max_isa: The widest instruction set to use.
    """

    _native: _native.NetworkStream

    def __init__(
        self,
        path: Source,
        *,
        shapes: Mapping[str, int | Sequence[int]] | None = None,
        constants: Mapping[str, ArrayLike] | None = None,
        carry: Mapping[str, str] | None = None,
        storage: Storage = "f32",
        backend: Backend = "automatic",
        max_isa: Isa | None = None,
    ) -> None:
        self._carry = _by_name("carry", carry)
        fixed = _by_name("constants", constants)
        self._constants = set(fixed)
        settings = plan_settings(backend, max_isa, storage)
        settings |= _descriptor(_by_name("shapes", shapes), fixed, self._carry)
        self._attach(load(path, lambda file: _native.network(file, settings)))
        self._info = network_info(self._native.info())
        self._labels = {name: f"input {quoted(name)}" for name in self._info.inputs}

    @staticmethod
    def inspect(path: Source) -> NetworkInfo:
        """Returns what a file declares, even if it has open axes or operators that do not load."""
        return network_info(load(path, _native.inspect))

    def __call__(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """Takes an array for each of `inputs`, and returns a new one for each of `outputs`.

        Each must have exactly its input's shape. A call that fails leaves the carried values as
        they were.
        """
        outputs: dict[str, Array] | None = self._run(inputs)
        if outputs is None:
            outputs = self._run(self._converted(inputs))
            assert outputs is not None
        return outputs

    def _converted(self, given: Mapping[str, ArrayLike]) -> dict[str, Array]:
        wanted = self._info.inputs
        if not isinstance(given, Mapping):
            raise wrong_type("inputs", type(given).__name__, f"a dict with {listed(wanted)}")
        if given.keys() != wanted.keys():
            faults = [self._why_not(name) for name in given if name not in wanted]
            faults += [f"{quoted(name)} is missing" for name in wanted if name not in given]
            message = f"inputs: {', and '.join(faults)}; the network takes {listed(wanted)}"
            raise error("invalid_argument", message)
        return {
            name: _fitted(self._labels[name], tensor, given[name])
            for name, tensor in wanted.items()
        }

    def _why_not(self, name: str) -> str:
        if name in self._info.carried:
            return f"{quoted(name)} is carried, so set it in `carried`"
        return f"{quoted(name)} is {'a constant' if name in self._constants else 'unknown'}"

    def reset(self) -> None:
        """Sets all carried values to zero."""
        self._native.reset()

    @property
    def carried(self) -> _Carried:
        """The carried values, by the names of their inputs or outputs.

        Reading one gives a read-only copy. To set one, assign to it: `net.carried["h"] = h`.
        """
        return _Carried(self._native, self._info.carried, self._carry)

    @property
    def inputs(self) -> Mapping[str, TensorInfo]:
        """The shape and type of each array that a call takes."""
        return dict(self._info.inputs)

    @property
    def outputs(self) -> Mapping[str, TensorInfo]:
        """The shape and type of each array that a call gives."""
        return dict(self._info.outputs)

    @property
    def info(self) -> NetworkInfo:
        """The network's tensors, operators and metadata."""
        return network_info(self._native.info())

    def __repr__(self) -> str:
        info = self._info
        carried = f"; carries {_summary(info.carried)}" if info.carried else ""
        return f"<turnpike.Network: {_summary(info.inputs)} -> {_summary(info.outputs)}{carried}>"


class _Carried(Mapping[str, Array]):
    """A view of a network's state."""

    def __init__(
        self, native: _native.NetworkStream, tensors: dict[str, TensorInfo], carry: dict[str, str]
    ) -> None:
        self._native = native
        self._tensors = list(tensors.values())
        by_input = {name: index for index, name in enumerate(tensors)}
        self._indices = {output: by_input[name] for output, name in carry.items()} | by_input

    def _index(self, name: str) -> int:
        if name not in self._indices:
            message = f"{quoted(name)} is not carried; the network carries {listed(self)}"
            raise error("invalid_argument", message, KeyError)
        return self._indices[name]

    def __getitem__(self, name: str) -> Array:
        return read_only(self._native.get(self._index(name)))

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        index = self._index(name)
        label = f"carried value {quoted(name)}"
        self._native.set(index, _fitted(label, self._tensors[index], values))

    def __iter__(self) -> Iterator[str]:
        return (tensor.name for tensor in self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return repr(dict(self))


def _fitted(label: str, tensor: TensorInfo, values: ArrayLike) -> Array:
    return with_shape(label, converted(label, values, tensor.dtype), tensor.shape)


def _summary(tensors: dict[str, TensorInfo]) -> str:
    parts = (f"{quoted(t.name)} {t.dtype} {list(t.shape)}" for t in tensors.values())
    return ", ".join(parts) or "nothing"


def _by_name(option: str, value: object) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise wrong_type(option, type(value).__name__, "a dict by name")
    return dict(value or {})


def _encoded(option: str, name: object) -> bytes:
    if not isinstance(name, str):
        raise wrong_type(option, repr(name), "a name")
    try:
        return name.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise invalid(option, quoted(name), "a name that a file can hold") from None


def _descriptor(
    shapes: dict[str, Any], constants: dict[str, Any], carry: dict[str, Any]
) -> Settings:
    sizes, values = {}, {}
    for name, shape in shapes.items():
        axes = shape if is_sequence(shape) else [shape]
        sizes[_encoded("shapes", name)] = [integer(f"shapes[{quoted(name)}]", n) for n in axes]
    for name, value in constants.items():
        key, label = _encoded("constants", name), f"constants[{quoted(name)}]"
        array = numbers(label, value)
        # The library takes flat values, and could not tell a matrix from its transpose.
        if array.ndim > 1:
            with_shape(label, array, tuple(sizes.setdefault(key, list(array.shape))))
        values[key] = array.astype(np.float64).ravel().tolist()
        if array.dtype.kind in "iu" and values[key] != array.ravel().tolist():
            raise invalid(label, "an integer past 2**53", "values that float64 holds exactly")
    pairs = {_encoded("carry", output): _encoded("carry", name) for output, name in carry.items()}
    return {"shapes": sizes, "constants": values, "carry": pairs}
