"""A seeded problem with a framework's answer, and the case file that check-cases reads."""

import json
import math
import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tolerances import EXACT, Tolerance

Array = NDArray[Any]
Shape = Sequence[int]
DTYPES = {"float32": "F32", "float64": "F64", "int32": "I32", "int64": "I64", "bool": "BOOL"}


class Problem:
    """Inputs are made through this class, so that the file records each one that was used."""

    def __init__(self, family: str, name: str, op: str, **attrs: Any) -> None:
        self.framework = op.split(".")[0]
        self.path = f"{family}/{self.framework}_{name}.safetensors"
        self.op = op
        self.attrs = attrs
        self.recipes: dict[str, dict[str, Any]] = {}
        self.tensors: dict[str, Array] = {}
        self.tolerance = EXACT
        self.model = ""  # the name of a file beside the case

    def seed(self, name: str) -> int:
        # From the names, so that adding a problem changes no other.
        return zlib.crc32(f"{self.path} {name}".encode())

    def random(self, name: str) -> np.random.RandomState:
        """NumPy keeps the sequence of this generator, mt19937, from release to release."""
        return np.random.RandomState(self.seed(name))

    def seeded(self, name: str, shape: Shape, spread: float = 1, center: float = 0) -> Array:
        """Uniform float32 values. The file holds only their recipe; see tests/cases/case.cc."""
        self.recipes[name] = dict(shape=shape, seed=self.seed(name), spread=spread, center=center)
        bits = self.random(name).randint(0, 2**32, shape, np.uint32) >> 8
        return np.asarray(center + spread * (bits.astype(np.float64) * 2.0**-23 - 1), np.float32)

    def weights(self, name: str, shape: Shape, fan_in: int) -> Array:
        """Large enough to reach the bends of an activation, without saturating it."""
        return self.seeded(name, shape, round(2 / math.sqrt(fan_in), 2))

    def stored(self, name: str, values: Any, dtype: Any = np.float32) -> Array:
        self.tensors["in." + name] = np.asarray(values, dtype)
        return self.tensors["in." + name].copy()

    def solved(self, tolerance: Tolerance, /, **outputs: Any) -> "Problem":
        """Takes arrays or PyTorch tensors. Unless an input is float64, they become float32."""
        doubles = any(values.dtype == np.float64 for values in self.tensors.values())
        for name, output in outputs.items():
            values = np.asarray(output.detach() if hasattr(output, "detach") else output)
            if values.dtype == np.float64 and not doubles:
                with np.errstate(over="ignore"):  # infinity is then the right answer
                    values = values.astype(np.float32)
            if not np.any(np.isfinite(values) & (values != 0)):
                raise ValueError(f"{self.path}: {name} has no value that would test anything")
            self.tensors["out." + name] = values
        self.tolerance = tolerance
        return self

    def to_bytes(self, source: str) -> bytes:
        """The safetensors package would write the metadata in another order on every run."""
        header: dict[str, Any] = {
            "__metadata__": {
                "op": self.op,
                "attrs": compact(self.attrs),
                "seeded": compact(self.recipes),
                "expect": "values",
                "atol": "0",
                "rtol": f"{self.tolerance.relative:.3g}",
                "peak_tol": f"{self.tolerance.of_peak:.3g}",
                "source": source,
            }
        }
        if self.model:
            header["__metadata__"]["file"] = self.model
        data = b""
        for name, values in self.tensors.items():
            offsets = [len(data), len(data) + values.nbytes]
            dtype = DTYPES[values.dtype.name]
            header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
            data += values.tobytes()
        text = compact(header).encode()
        text += b" " * (-len(text) % 8)
        return struct.pack("<Q", len(text)) + text + data


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
