import copy

import numpy as np
import pytest
import turnpike
from helpers import KERAS_ACTIVATIONS, Case, cases, lstm_weights, noise, refused, same

# For each of ONNX's activations, our name and how many constants it takes.
ONNX_ACTIVATIONS = {
    "Affine": ("affine", 2),
    "Elu": ("elu", 1),
    "HardSigmoid": ("hard_sigmoid", 2),
    "LeakyRelu": ("leaky_relu", 1),
    "ScaledTanh": ("scaled_tanh", 2),
    "ThresholdedRelu": ("thresholded_relu", 1),
}


@cases(["recurrent/torch_*"])
def test_pytorch_case(path):
    case = Case(path)
    layer = turnpike.Recurrent(
        {name: values for name, values in case.inputs.items() if "_l" in name},
        layout="batch_major" if case.attrs.get("batch_first") else None,
        activations={"candidate": case.attrs.get("nonlinearity", "tanh")},
        storage=case.attrs.get("storage", "f32"),
    )
    parts = [part for part in "hc" if part + "_0" in case.inputs]
    for part in parts:
        setattr(layer, part, case.inputs[part + "_0"])
    case.check("output", layer(case.inputs["input"], case.inputs.get("lengths")))
    for part in parts:
        case.check(part + "_n", getattr(layer, part))


def onnx_activations(case):
    """One dict for each direction that the case has activations for."""
    constants = [list(case.attrs.get("activation_" + name, [])) for name in ("alpha", "beta")]
    chosen = []
    for name in case.attrs.get("activations", []):
        ours, count = ONNX_ACTIVATIONS.get(name, (name.lower(), 0))
        chosen.append((ours, *(values.pop(0) for values in constants[:count] if values)))
    roles = {"onnx.RNN": ["candidate"], "onnx.GRU": ["gate", "candidate"]}.get(
        case.op, ["gate", "candidate", "output"]
    )
    starts = range(0, len(chosen), len(roles))
    return [dict(zip(roles, chosen[start:], strict=False)) for start in starts]


@cases(["recurrent/onnx_*"], ["cases/lstm/zoneout_*"])
def test_onnx_case(path):
    case = Case(path)
    attrs, batch_first = case.attrs, case.attrs.get("layout") == 1
    layer = turnpike.Recurrent(
        {name: case.inputs.get(name) for name in "WRBP"},
        layout="batch_major" if batch_first else None,
        gru_reset="after" if attrs.get("linear_before_reset") else "by_format",
        coupled_gates=attrs.get("input_forget", 0),
        **{
            n: attrs[n]
            for n in ("direction", "clip", "zoneout_cell", "zoneout_hidden")
            if n in attrs
        },
        **dict(zip(["activations", "reverse_activations"], onnx_activations(case), strict=False)),
    )
    order = (1, 0, 2) if batch_first else (0, 1, 2)
    for part in "hc":
        if "initial_" + part in case.inputs:
            setattr(layer, part, case.inputs["initial_" + part].transpose(order))
    y = layer(case.inputs["X"], lengths=case.inputs.get("sequence_lens"))
    case.check("Y", y.reshape(*y.shape[:2], -1, attrs["hidden_size"]) if batch_first else y)
    for part in "hc":
        if "Y_" + part in case.outputs:
            case.check("Y_" + part, getattr(layer, part).transpose(order))


# The others differ on purpose, as docs/recurrent.md says.
@cases(["recurrent/keras_*"], leave_out=["backwards", "gru_mask", "lstm_mask", "rnn_mask"])
def test_keras_case(path):
    case = Case(path)
    names = [
        direction + name
        for direction in ("", "backward_")
        for name in ("kernel", "recurrent_kernel", "bias")
    ]
    roles = {"gate": "recurrent_activation", "candidate": "activation"}
    if case.op == "keras.LSTM":
        roles["output"] = "activation"
    chosen = {role: case.attrs[key] for role, key in roles.items() if key in case.attrs}
    layer = turnpike.Recurrent(
        [case.inputs[name] for name in names if name in case.inputs],
        activations={role: KERAS_ACTIVATIONS.get(name, name) for role, name in chosen.items()},
    )
    parts = [part for part in "hc" if "initial_" + part in case.inputs]
    for part in parts:
        setattr(layer, part, case.inputs["initial_" + part])
    lengths = case.inputs["mask"].sum(1) if "mask" in case.inputs else None
    case.check("outputs", layer(case.inputs["inputs"], lengths))
    for part in parts:
        case.check("final_" + part, getattr(layer, part))


def test_keeps_its_state_until_reset():
    lstm, x = turnpike.Recurrent(lstm_weights()), noise(9, 2, 3)
    whole = lstm(x)
    same(lstm.h[0], whole[-1])
    lstm.reset(1)
    again = lstm(x)
    same(again[:, 1], whole[:, 1])
    assert not np.array_equal(again[:, 0], whole[:, 0])
    lstm.reset()
    same(np.concatenate([lstm(part) for part in np.split(x, [0, 4])]), whole)


@pytest.mark.parametrize("layout", ["time_major", "batch_major", "time_major_split"])
def test_without_a_batch_axis(layout):
    x = noise(4, 3)
    want = turnpike.Recurrent(lstm_weights())(x[:, None])
    got = turnpike.Recurrent(lstm_weights(), layout=layout)(x)
    same(got, want if layout == "time_major_split" else want[:, 0])


def test_the_batch_changes_only_after_a_reset():
    lstm = turnpike.Recurrent(lstm_weights())
    lstm(noise(4, 2, 3))
    with refused("size_mismatch", "x: got a batch of 4, expected the state's 2; reset()"):
        lstm(noise(2, 4, 3))
    with refused("size_mismatch", "c: got a batch of 1, expected the state's 2"):
        lstm.c = noise(1, 5)
    for batch in (4, 0):
        lstm.reset()
        assert lstm(noise(2, batch, 3)).shape == (2, batch, 5)
        assert lstm.c.shape == (1, batch, 5)


def test_a_bidirectional_stack_keeps_its_state_as_its_scratch_grows():
    weights = {
        name.replace("l0", layer + direction): values
        for layer, inputs in (("l0", 3), ("l1", 10))
        for direction in ("", "_reverse")
        for name, values in lstm_weights(inputs).items()
    }
    growing, grown, x = turnpike.Recurrent(weights), turnpike.Recurrent(weights), noise(300, 2, 3)
    grown(x)
    grown.reset()
    same(growing(x[:3]), grown(x[:3]))
    other = copy.copy(grown)
    want = grown(x)
    same(growing(x), want)
    same(other(x), want)
    assert repr(other) == "<turnpike.Recurrent: lstm 3 -> 5, 2 layers, bidirectional, time_major>"


def test_a_cell_inside_a_larger_model():
    weights = {"cell." + name[:-3]: values for name, values in lstm_weights().items()}
    weights["head.weight"] = noise(2, 5)
    x = noise(4, 3)
    same(turnpike.Recurrent(weights, prefix="cell.")(x), turnpike.Recurrent(lstm_weights())(x))
    with refused("invalid_argument", "`prefix` picks a layer"):
        turnpike.Recurrent(weights)


def test_wrong_weights():
    for change, code, message in [
        (
            {"weight_hh_l0": noise(5, 20)},
            "size_mismatch",
            'weights["weight_hh_l0"]: got shape [5, 20]',
        ),
        (
            {"weight_ih_l0": noise(3, 20)},
            "size_mismatch",
            'weights["weight_ih_l0"]: got shape [3, 20]',
        ),
        ({"weight_hh_l0": noise(0, 0)}, "size_mismatch", "expected [gates * hidden, hidden]"),
        ({"bias_hh_l0": None}, "invalid_argument", '"bias_hh_l0" is missing'),
        ({"weight_ih_l2": noise(20, 5)}, "invalid_argument", 'no use for "weight_ih_l2"'),
    ]:
        with refused(code, message):
            turnpike.Recurrent(lstm_weights() | change)
    with refused("invalid_argument", 'direction: got "bidirectional", expected "forward" or'):
        turnpike.Recurrent(lstm_weights(), direction="bidirectional")
    with refused("invalid_argument", 'activations: got "gates", expected one of "gate",'):
        turnpike.Recurrent(lstm_weights(), activations={"gates": "relu"})


def test_wrong_calls():
    gru, x = turnpike.Recurrent(lstm_weights(gates=3)), noise(4, 2, 3)
    with refused("size_mismatch", "x: got shape [4, 3, 2], expected [steps, batch, 3] or"):
        gru(noise(4, 3, 2))
    with refused("size_mismatch", "lengths: got shape [0], expected [2]"):
        gru(x, [])
    with refused("out_of_range", "lengths[1]: got 5, expected 0 to 4", IndexError):
        gru(x, [4, 5])
    with refused("invalid_argument", f"lengths: got {2**32}, expected a value that fits int32"):
        gru(x, [4, 2**32])
    with refused("size_mismatch", "h: got shape [1, 5, 2], expected [1, batch, 5]"):
        gru.h = noise(1, 5, 2)
    with pytest.raises(ValueError, match="read-only"):
        gru.h[0] = 1
    assert not hasattr(gru, "c")
