import numpy as np
import pytest
import turnpike
from helpers import KERAS_ACTIVATIONS, PYTORCH_ACTIVATIONS, Case, cases, noise, refused, same


@cases(["dense/torch_*"])
def test_pytorch_case(path):
    case = Case(path)
    name = case.attrs.get("activation", "identity")
    dense = turnpike.Dense(
        case.inputs["weight"],
        case.inputs.get("bias"),
        activation=PYTORCH_ACTIVATIONS.get(name, name),
        storage=case.attrs.get("storage", "f32"),
    )
    case.check("output", dense(case.inputs["input"]))


@cases(["dense/keras_*"], leave_out=["convolution"])
def test_keras_case(path):
    case = Case(path)
    name = case.attrs["activation"]
    dense = turnpike.Dense(
        case.inputs["kernel"],
        case.inputs.get("bias"),
        order="input_major",
        activation=KERAS_ACTIVATIONS.get(name, name),
    )
    case.check("outputs", dense(case.inputs["inputs"]))


@pytest.mark.parametrize("outer", [(), (0,), (4,), (2, 1, 4)])
@pytest.mark.parametrize("outputs, inputs", [(2, 3), (2, 0), (0, 3)])
def test_shapes(outer, outputs, inputs):
    weight, bias, x = (
        np.round(8 * noise(*s)) for s in [(outputs, inputs), (outputs,), (*outer, inputs)]
    )
    same(turnpike.Dense(weight, bias)(x), np.float32(x.astype(float) @ weight.T + bias))


def test_takes_parameters_that_need_detaching():
    class Parameter:
        requires_grad = True

        def detach(self):
            return np.float32([[2]])

    same(turnpike.Dense(Parameter())([3]), np.float32([6]))


def test_refusals():
    dense = turnpike.Dense(noise(2, 3))
    assert repr(dense) == "<turnpike.Dense: 3 -> 2>"
    for shape in ((3, 4), (6,), ()):
        with refused("size_mismatch", f"x: got shape {list(shape)}, expected [..., 3]"):
            dense(noise(*shape))
    with refused("size_mismatch", "weight: got shape [6], expected [outputs, inputs]"):
        turnpike.Dense(noise(6))
    with refused("size_mismatch", "bias: got shape [0], expected [2]"):
        turnpike.Dense(noise(2, 3), [])
    with refused("invalid_argument", 'activation: got "ReLU", expected one of "identity", "relu"'):
        turnpike.Dense(noise(2, 3), activation="ReLU")
    with refused("invalid_argument", "alpha"):
        turnpike.Dense(noise(2, 3), activation=("relu", 1))
