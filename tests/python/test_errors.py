import os
import pickle

import onnx_files
import pytest
import turnpike
from helpers import CLIPPER, refused

LOADERS = pytest.mark.parametrize(
    "load", [turnpike.AudioModel, turnpike.Network, turnpike.Network.inspect]
)


@LOADERS
def test_files_that_cannot_be_read(load, tmp_path):
    with refused("unreadable", "No such file or directory", FileNotFoundError):
        load(tmp_path / "missing")
    with refused("unreadable", "caf", FileNotFoundError):
        load(tmp_path / os.fsdecode(b"caf\xe9"))
    with refused("unreadable", "cannot read the file", OSError):
        load(tmp_path)
    with refused("invalid_argument", "expected a name that a file can have"):
        load(f"{CLIPPER}\0")
    with refused("invalid_argument", "path: got int, expected a path", TypeError):
        load(3)


@LOADERS
@pytest.mark.parametrize("content", [b"", b"\xff\xfe", b'{"caf\xe9": 1}'])
def test_damaged_files(load, content):
    with pytest.raises(turnpike.Error) as caught:
        load(content)
    assert caught.value.code == "invalid_argument"
    assert str(caught.value).encode()


@pytest.mark.parametrize("operator", [b"Caf\xe9", "é" * 200, "x" + "é" * 200])
def test_messages_with_broken_or_cut_text(operator):
    nodes = [onnx_files.node(operator, ["x"], ["y"])]
    content = onnx_files.model(nodes, [onnx_files.port("x", [1])], [onnx_files.port("y")])
    with refused("unsupported", "unsupported operator"):
        turnpike.Network(content)
    assert len(turnpike.Network.inspect(content).unsupported) == 1


def test_options():
    amp = turnpike.AudioModel(CLIPPER, backend="highway", max_isa="scalar")
    assert (amp.backend, amp.isa) == ("highway", "scalar")
    assert "highway, scalar" in amp.describe()
    with refused("unsupported", "jit"):
        turnpike.Dense([[1]], backend="jit", max_isa="scalar")
    with refused("invalid_argument", 'backend: got "gpu", expected one of "automatic", "highway"'):
        turnpike.AudioModel(CLIPPER, backend="gpu")
    with refused("invalid_argument", 'size: got "1", expected a number', TypeError):
        turnpike.AudioModel(CLIPPER, size="1")


def test_each_instruction_set_is_the_one_named():
    names = ["scalar", "sse4", "avx2", "avx512"]
    chosen = [turnpike.Dense([[1]], max_isa=name).isa.replace("neon", "sse4") for name in names]
    widest = names.index(chosen[-1])
    assert chosen == [names[min(index, widest)] for index in range(4)]


def test_an_error_survives_pickling(tmp_path):
    with pytest.raises(turnpike.Error) as caught:
        turnpike.AudioModel(tmp_path / "missing")
    with refused("unreadable", str(caught.value), FileNotFoundError):
        raise pickle.loads(pickle.dumps(caught.value))


def test_out_of_memory_is_a_memory_error():
    """Nothing makes the library run out of memory on every machine."""
    with refused("out_of_memory", "no room", MemoryError):
        raise turnpike._errors.error("out_of_memory", "no room")


def test_a_model_says_that_it_cannot_be_pickled():
    with refused("unsupported", "cannot pickle AudioModel", TypeError):
        pickle.dumps(turnpike.AudioModel(CLIPPER))
