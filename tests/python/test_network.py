import copy
import types

import numpy as np
import onnx_files
import pytest
import turnpike
from helpers import Case, accumulator, cases, negation, noise, refused, same
from onnx_files import model, node, port

LOOKUP = {"index": [2, 0, 1], "keep": [True, True, False], "x": [0, 0, 7]}


@cases(["networks/*"], ["models/trained/*", "models/exported/*"])
def test_stream_case(path):
    case = Case(path)
    carry = case.attrs.get("carry", {})
    shapes = {name: values.shape[1:] for name, values in case.inputs.items()}
    shapes |= {name: case.outputs[output].shape[1:] for output, name in carry.items()}
    network = turnpike.Network(
        case.model, shapes=shapes, constants=case.attrs.get("constants"), carry=carry
    )
    calls = [
        network({name: values[call] for name, values in case.inputs.items()})
        | {output: network.carried[output] for output in carry}
        for call in range(case.attrs["calls"])
    ]
    for name in case.outputs:
        case.check(name, np.stack([outputs[name] for outputs in calls]))


@cases(shared=["models/operators/*"])
def test_operator_case(path):
    case = Case(path)
    shapes = {name: values.shape for name, values in case.inputs.items()}
    outputs = turnpike.Network(case.model, shapes=shapes)(case.inputs)
    for name in case.outputs:
        case.check(name, outputs[name])


def test_carries_until_reset():
    network = accumulator()
    first, second = network({"x": [[1, 2]]}), network({"x": [[1, 2]]})
    assert list(first) == ["y"]
    same(first["y"], np.float32([[2, 4]]))
    same(second["y"], np.float32([[4, 8]]))
    network.reset()
    same(network({"x": [[1, 2]]})["y"], first["y"])


def test_carried_values_can_be_read_and_set():
    network = accumulator()
    network.carried["sum"] = [[10, 20]]
    before = dict(network.carried)
    same(network({"x": [[1, 2]]})["y"], np.float32([[22, 44]]))
    same(network.carried["sum_out"], np.float32([[11, 22]]))
    assert list(before) == ["sum"] and "x" not in network.carried
    same(before["sum"], np.float32([[10, 20]]))
    with pytest.raises(ValueError, match="read-only"):
        network.carried["sum"][0] = 0
    with refused("size_mismatch", 'carried value "sum": got shape [2, 1], expected [1, 2]'):
        network.carried["sum"] = [[1], [2]]
    with refused("invalid_argument", '"x" is not carried; the network carries "sum"', KeyError):
        network.carried["x"] = 0


def test_a_copy_goes_on_by_itself():
    network = accumulator()
    network({"x": [[1, 2]]})
    other = copy.copy(network)
    other({"x": [[1, 2]]})
    same(network.carried["sum"], np.float32([[1, 2]]))
    same(other.carried["sum"], np.float32([[2, 4]]))


def test_integers_and_booleans():
    network = turnpike.Network(onnx_files.lookup())
    narrow = {"index": np.uint8([2, 0, 1]), "keep": [1, 1, 0], "x": np.int16([0, 0, 7])}
    for inputs in (LOOKUP, narrow, types.MappingProxyType(LOOKUP)):
        outputs = network(inputs)
        assert list(outputs) == ["is_large", "y", "best"]
        same(outputs["is_large"], np.array([True, False, False]))
        same(outputs["y"], np.float32([30, 10, 7]))
        same(outputs["best"], np.int64([0]))


def test_conversions_that_would_lose_meaning():
    network = turnpike.Network(onnx_files.lookup())
    with refused("invalid_argument", 'input "index": got float64, expected int64', TypeError):
        network(LOOKUP | {"index": np.float64([0.5, 1, 2])})
    with refused("invalid_argument", f'input "index": got {2**64 - 1}, expected a value that fits'):
        network(LOOKUP | {"index": np.array([2**64 - 1, 0, 0], np.uint64)})
    with refused("invalid_argument", 'input "keep": got 2, expected a value that fits bool'):
        network(LOOKUP | {"keep": [0, 1, 2]})
    with refused("out_of_range", "3", IndexError):
        network(LOOKUP | {"index": [0, 1, 3]})


def test_wrong_inputs_are_named():
    network, x = accumulator(3), noise(3, 2)
    for inputs, message in [
        ({}, 'inputs: "x" is missing; the network takes "x"'),
        ({"X": x}, '"X" is unknown, and "x" is missing'),
        ({"x": x, 1: x}, "1 is unknown"),
        ({"x": x, "sum": x}, '"sum" is carried'),
        ({"x": x, "gain": 2}, '"gain" is a constant'),
    ]:
        with refused("invalid_argument", message):
            network(inputs)
    with refused("invalid_argument", 'inputs: got ndarray, expected a dict with "x"', TypeError):
        network(x)
    for shape in ((2, 3), (6,), (1, 3, 2)):
        with refused("size_mismatch", f'input "x": got shape {list(shape)}, expected [3, 2]'):
            network({"x": noise(*shape)})
    assert not network.carried["sum"].any()


@pytest.mark.parametrize("shape", [[], [0], [2, 0, 3]])
def test_scalars_and_empty_tensors(shape):
    x = noise(*shape)
    same(negation(shape)({"x": x})["y"], -x)


def test_shapes():
    assert negation(["batch", 2], shapes={"batch": 4}).outputs["y"].shape == (4, 2)
    assert negation(["", 2], shapes={"x": np.array([3, 2])}).outputs["y"].shape == (3, 2)
    with refused("invalid_argument", 'axis "batch" of the input "x" is open'):
        negation(["batch", 2])
    with refused("invalid_argument", 'shapes["x"]: got 1.5, expected an integer', TypeError):
        negation(["batch", 2], shapes={"x": (1.5, 2)})
    with refused("invalid_argument", "shapes: got list, expected a dict by name", TypeError):
        negation(["batch", 2], shapes=[1, 2])


def test_constants():
    x = noise(2, 3)
    for value in (x, x.ravel().tolist()):
        same(negation([2, 3], constants={"x": value})({})["y"], -x)
    same(negation([2], constants={"x": 3})({})["y"], np.float32([-3, -3]))
    with refused("invalid_argument", "[3, 2]"):
        negation([2, 3], constants={"x": x.T})
    with refused("size_mismatch", 'constants["x"]: got shape [3, 2], expected [2, 3]'):
        negation(["", ""], shapes={"x": (2, 3)}, constants={"x": x.T})
    for gain, message in ((1.5, "1.5"), (2**53 + 1, "an integer past 2**53")):
        with refused("invalid_argument", message):
            turnpike.Network(
                onnx_files.accumulator(),
                shapes={"x": (1, 2), "sum": (1, 2)},
                constants={"gain": gain},
            )


def test_storage_rounds_the_weights():
    weights = [onnx_files.constant("w", [1, 1], [1 + 2**-10])]
    content = model([node("MatMul", ["x", "w"], ["y"])], [port("x", [1, 1])], [port("y")], weights)
    for storage, want in (("f16", 1 + 2**-10), ("bf16", 1)):
        assert turnpike.Network(content, storage=storage)({"x": [[1]]})["y"] == want


def test_info():
    network = accumulator(3)
    assert network.inputs["x"].shape == (3, 2) and network.inputs["x"].dtype == np.float32
    assert (list(network.outputs), list(network.info.carried)) == (["y"], ["sum"])
    assert repr(network) == (
        '<turnpike.Network: "x" float32 [3, 2] -> "y" float32 [3, 2]; carries "sum" float32 [3, 2]>'
    )


def test_inspect(tmp_path):
    (tmp_path / "model.onnx").write_bytes(onnx_files.accumulator())
    info = turnpike.Network.inspect(tmp_path / "model.onnx")
    assert (info.inputs["x"].shape, info.inputs["x"].axis_names) == ((-1, 2), ("batch", ""))
    assert info.inputs["gain"].dtype == np.int64 and list(info.outputs) == ["y", "sum_out"]
    assert (info.opset, info.metadata) == (17, {"licence": "none"})
    assert (info.operators, info.unsupported) == ({"Add": 1, "Cast": 1, "Mul": 1}, ())

    content = model([node("NonZero", ["x"], ["y"])], [port("x", [2])], [port("y")])
    info = turnpike.Network.inspect(content)
    assert info.unsupported == ("NonZero",) and not info.outputs["y"].has_shape
    with refused("unsupported", "unsupported operator: NonZero"):
        turnpike.Network(content)


def test_names_that_are_not_utf8():
    (name,) = negation([1], name=b"caf\xe9").inputs
    network = negation([""], name=b"caf\xe9", shapes={name: [1]})
    same(network({name: [1]})["y"], np.float32([-1]))
    assert repr(network).isascii()
    with refused("invalid_argument", "caf"):
        negation([""], name=b"caf\xe9")
