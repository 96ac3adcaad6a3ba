"""What the tests of the Python package share: case files, small models, and a check of errors."""

import contextlib
import json
import struct
from pathlib import Path

import numpy as np
import onnx_files
import pytest
import turnpike

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
CLIPPER = ROOT / "examples/models/clipper.nam"
DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "BOOL": "?"}
# Those whose names or constants differ from ours.
KERAS_ACTIVATIONS = {
    "linear": "identity",
    "hard_sigmoid": ("hard_sigmoid", 1 / 6),
    "leaky_relu": ("leaky_relu", 0.2),
    "relu6": "clamp",
}
PYTORCH_ACTIVATIONS = {
    "hardsigmoid": ("hard_sigmoid", 1 / 6),
    "hardswish": "hard_swish",
    "hardtanh": ("clamp", -1, 1),
    "relu6": "clamp",
}


class Case:
    """A problem and a framework's answer, as tests/oracle/problem.py writes them."""

    def __init__(self, path):
        content = path.read_bytes()
        start = 8 + struct.unpack_from("<Q", content)[0]
        header = json.loads(content[8:start])
        self.metadata = header.pop("__metadata__")
        self.op = self.metadata["op"]
        self.attrs = json.loads(self.metadata.get("attrs", "{}"))
        self.model = path.parent / self.metadata.get("file", "")
        self.is_refusal = self.metadata["expect"] == "refusal"
        self.inputs, self.outputs = {}, {}
        for key, entry in header.items():
            side, name = key.split(".", 1)
            first, last = (start + offset for offset in entry["data_offsets"])
            values = np.frombuffer(content[first:last], DTYPES[entry["dtype"]])
            (self.inputs if side == "in" else self.outputs)[name] = values.reshape(entry["shape"])
        for name, recipe in json.loads(self.metadata.get("seeded", "{}")).items():
            random = np.random.RandomState(recipe["seed"])
            unit = (random.randint(0, 2**32, recipe["shape"], np.uint32) >> 8) * 2.0**-23 - 1
            self.inputs[name] = np.float32(recipe["center"] + recipe["spread"] * unit)

    def check(self, name, got):
        want = self.outputs[name]
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want)
            return
        peak = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        atol = float(self.metadata["atol"]) + float(self.metadata.get("peak_tol", 0)) * peak
        rtol = float(self.metadata["rtol"])
        np.testing.assert_allclose(got.astype(float), want.astype(float), rtol, atol)


def cases(committed=(), shared=(), leave_out=()):
    """Runs a test on each file that the patterns match. Its argument is `path`."""
    found = []
    for folder, patterns in ((ROOT / "tests/oracle/solved/cases", committed), (SHARED, shared)):
        for pattern in patterns:
            if not folder.is_dir() and folder == SHARED:
                skip = pytest.mark.skip(reason="there is no ../shared beside the checkout")
                found.append(pytest.param(None, id=pattern, marks=skip))
                continue
            paths = sorted(folder.glob(pattern + ".safetensors"))
            assert paths, f"no case matches {pattern}"
            kept = [path for path in paths if not any(word in path.stem for word in leave_out)]
            found += [pytest.param(path, id=path.stem) for path in kept]
    return pytest.mark.parametrize("path", found)


@contextlib.contextmanager
def refused(code, message, builtin=ValueError):
    with pytest.raises(turnpike.Error) as caught:
        yield
    assert message in str(caught.value)
    assert caught.value.code == code
    assert isinstance(caught.value, builtin)


def same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, shape).astype(np.float32)


def lstm_weights(inputs=3, hidden=5, gates=4):
    rows = gates * hidden
    return {
        "weight_ih_l0": noise(rows, inputs, seed=1),
        "weight_hh_l0": noise(rows, hidden, seed=2),
        "bias_ih_l0": noise(rows, seed=3),
        "bias_hh_l0": noise(rows, seed=4),
    }


def accumulator(batch=1):
    """Gives y = 2 * (x + sum), and carries x + sum."""
    return turnpike.Network(
        onnx_files.accumulator(),
        shapes={"x": (batch, 2), "sum": (batch, 2)},
        constants={"gain": 2},
        carry={"sum_out": "sum"},
    )


def negation(shape, name="x", **options):
    """Gives y = -x."""
    nodes = [onnx_files.node("Neg", [name], ["y"])]
    ports = [onnx_files.port(name, shape)], [onnx_files.port("y", shape)]
    return turnpike.Network(onnx_files.model(nodes, *ports), **options)


def mixer(matrix):
    """An RTNeural model that gives frames @ matrix."""
    inputs, outputs = np.shape(matrix)
    layer = {"type": "dense", "activation": "", "shape": [None, None, outputs]}
    layer["weights"] = [matrix, [0] * outputs]
    content = {"in_shape": [None, None, inputs], "layers": [layer]}
    return turnpike.AudioModel(json.dumps(content).encode())


def every_kind(rows):
    """For each class, a function from one array to one array, and an input for it."""
    network = negation([rows, 3])
    return {
        "AudioModel": (turnpike.AudioModel(CLIPPER), noise(3 * rows)),
        "Network": (lambda x: network({"x": x})["y"], noise(rows, 3)),
        "Recurrent": (turnpike.Recurrent(lstm_weights()), noise(rows, 1, 3)),
        "Conv": (turnpike.Conv(noise(2, 3, 2)), noise(rows // 4, 3, 4)),
        "Dense": (turnpike.Dense(noise(2, 3)), noise(rows, 3)),
        "Pool": (turnpike.Pool("max", 2), noise(rows // 4, 3, 4)),
    }


each_kind = pytest.mark.parametrize(
    "kind", ["AudioModel", "Network", "Recurrent", "Conv", "Dense", "Pool"]
)
