"""Runs the Python of docs/importing.md, which writes the files that the page's C++ reads."""

import contextlib
import re
import tempfile
from pathlib import Path

import by_onnxruntime
import keras
import numpy as np
import onnx

PAGE = Path(__file__).resolve().parents[2] / "docs" / "importing.md"


def write_models() -> None:
    """The two files that the page takes its reader to have."""
    random = np.random.RandomState(1)
    shapes = {"gru.W": (2, 48, 8), "gru.R": (2, 48, 16), "gru.B": (2, 96)}
    attrs = {"hidden_size": 16, "direction": "bidirectional", "linear_before_reset": 1}
    node = onnx.helper.make_node("GRU", ["X", *shapes], ["Y"], **attrs)
    model = by_onnxruntime.model_of([node], {"X": np.zeros((5, 2, 8), np.float32)}, ["Y"])
    for name, shape in shapes.items():
        values = random.uniform(-0.5, 0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, "model.onnx")

    layer = keras.layers.GRU(
        16, recurrent_activation="hard_sigmoid", return_sequences=True, name="gru"
    )
    model = keras.Sequential([keras.Input((None, 8)), layer])
    model.set_weights([random.uniform(-0.5, 0.5, weight.shape) for weight in model.weights])
    model.save("model.keras")


def files() -> dict[str, bytes]:
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_models()
        keras.utils.set_random_seed(1)  # NumPy's and PyTorch's too
        exec(compile("\n".join(blocks), f"the Python of {PAGE}", "exec"), {})
        return {path.name: path.read_bytes() for path in Path().glob("*.f32")}
