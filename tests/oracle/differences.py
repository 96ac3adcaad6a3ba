"""Runs what the docs say under "Where frameworks differ", and fails if a framework has changed."""

from collections.abc import Callable
from typing import Any

import by_onnxruntime
import keras
import numpy as np
import torch
from problem import Array
from torch.nn import functional

NAN, INF = np.nan, np.inf


def expect(claim: str, got: Any, want: Any) -> None:
    got, want = (np.ravel(x.detach() if torch.is_tensor(x) else x) for x in (got, want))
    if got.shape != want.shape or not np.allclose(got, want, 1e-5, 1e-7, equal_nan=True):
        raise SystemExit(f"The docs say that {claim}, but it gave {got} in place of {want}.")


def expect_refusal(claim: str, words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except Exception as error:  # each framework has its own types
        if words in str(error):
            return
        raise
    raise SystemExit(f"The docs say that {claim}, but it ran.")


def signal(*values: float) -> Array:
    """[1, 1, values]: one channel."""
    return np.array([[values]], np.float32)


def onnx(op: str, *inputs: Array | None, **attrs: Any) -> Array:
    return by_onnxruntime.run(op, inputs, **attrs)[0]


def keras_recurrent() -> None:
    def running_sum(mask: list[int] | None = None, both_ways: bool = False, **attrs: bool) -> Any:
        ones = {"kernel_initializer": "ones", "recurrent_initializer": "ones"}
        layer = keras.layers.SimpleRNN(1, "linear", return_sequences=True, **ones, **attrs)
        layer = keras.layers.Bidirectional(layer) if both_ways else layer
        valid = None if mask is None else torch.tensor([mask]).bool()
        return layer(signal(1, 2, 4, 8).reshape(1, 4, 1), mask=valid)[0].T

    padded = [1, 1, 0, 0]
    expect("a Keras mask repeats the last output", running_sum(padded), [1, 3, 3, 3])
    zeroed = running_sum(padded, zero_output_for_mask=True)
    expect("zero_output_for_mask gives zeros", zeroed, [1, 3, 0, 0])
    both = running_sum(padded, both_ways=True)
    expect("Bidirectional gives zeros, in time order", both, [1, 3, 0, 0, 3, 2, 0, 0])
    expect("a Keras mask skips steps anywhere", running_sum([0, 1, 0, 1]), [0, 2, 2, 10])
    backwards = running_sum(go_backwards=True)
    expect("go_backwards puts the last step first", backwards, [8, 12, 14, 15])


def activation_constants() -> None:
    x = torch.tensor([-1.0])
    expect("Keras's leaky_relu has a slope of 0.2", keras.activations.get("leaky_relu")(x), -0.2)
    expect("Keras's LeakyReLU layer has a slope of 0.3", keras.layers.LeakyReLU()(x), -0.3)
    expect("Keras's hard_sigmoid has a slope of 1/6", keras.activations.hard_sigmoid(x), 1 / 3)
    expect("PyTorch's hardsigmoid has a slope of 1/6", functional.hardsigmoid(x), 1 / 3)


def onnx_recurrent() -> None:
    def ones(*shape: int) -> Array:
        return np.ones(shape, np.float32)

    for cell, gates in by_onnxruntime.GATES.items():
        weights = [ones(2, 2, 1), ones(1, gates, 1), ones(1, gates, 1)]
        states = [0.625 * ones(1, 2, 1)] * (2 if cell == "LSTM" else 1)
        inputs = [*weights, None, np.array([0, 2], np.int32), *states]
        for final in by_onnxruntime.run(cell, inputs, 1 + len(states), hidden_size=1)[1:]:
            state = final[0, 0, 0]
            if cell == "RNN":  # it returns whatever the memory held
                expect("ONNX Runtime's RNN loses the state at length 0", state != 0.625, True)
            else:
                expect(f"ONNX Runtime's {cell} zeroes the state at length 0", state, 0)
    batch_major = [ones(1, 1, 1), ones(1, 4, 1), ones(1, 4, 1)]
    expect_refusal(
        "ONNX Runtime refuses layout=1",
        "layout == 1",
        lambda: onnx("LSTM", *batch_major, hidden_size=1, layout=1),
    )

    def activate(cell: str, name: str) -> Array:
        x = signal(-2, 0.5).reshape(1, 2, 1)
        if cell == "RNN":
            return onnx(cell, x, ones(1, 1, 1), ones(1, 1, 1), hidden_size=1, activations=[name])
        # From a zero state, with the gates' sums at 0, each of these halves its candidate.
        w = signal(*[0] * (by_onnxruntime.GATES[cell] - 1), 1).reshape(1, -1, 1)
        names = ["Sigmoid", name, "Tanh"] if cell == "LSTM" else ["Sigmoid", name]
        states = by_onnxruntime.run(cell, [x, w, w], len(names), hidden_size=1, activations=names)
        return 2 * states[-1]

    for cell in by_onnxruntime.GATES:
        for name, want in [("Affine", 0), ("ScaledTanh", 0), ("ThresholdedRelu", 0.5)]:
            claim = f"{name} has an alpha of 0 by default in ONNX Runtime's {cell}"
            expect(claim, activate(cell, name), [0, want])
    for name, want in [("HardSigmoid", 0), ("LeakyRelu", 0.5), ("Elu", 0.5)]:
        claim = f"{name} has an alpha and beta of 0 by default in ONNX Runtime's RNN"
        expect(claim, activate("RNN", name), [0, want])


def pytorch_recurrent() -> None:
    expect_refusal(
        "PyTorch refuses a length of 0",
        "greater than 0",
        lambda: torch.nn.utils.rnn.pack_padded_sequence(torch.ones(2, 2, 1), [2, 0]),
    )


def pytorch_pooling() -> None:
    def row(*values: float) -> Any:
        return torch.from_numpy(signal(*values))

    for p in [1, 2, 3]:
        y = functional.lp_pool1d(row(0, 0, 5, 0, 3), p, 3, ceil_mode=True)
        claim = "PyTorch scales a cut Lp window by (kernel taps / input taps)^(1/p)"
        expect(claim, y, [5, 3 * (3 / 2) ** (1 / p)])
    y = [functional.lp_pool1d(row(1, -3), p, 2).item() for p in [1, 3]]
    expect("PyTorch's Lp pooling takes no absolute value", y, [-2, NAN])
    x = row(1, NAN, 5, NAN).requires_grad_()
    y, index = functional.max_pool1d(x, 4, return_indices=True)
    expect("PyTorch's maximum is the last NaN", [y.item(), index.item()], [NAN, 3])
    expect("PyTorch's gradient goes to the last NaN", torch.autograd.grad(y, x)[0], [0, 0, 0, 1])


def onnx_pooling() -> None:
    y = onnx("MaxPool", signal(1, NAN, 5, 2), kernel_shape=[4])
    expect("ONNX Runtime's MaxPool can pass over a NaN", y, 5)
    expect("so can its GlobalMaxPool", onnx("GlobalMaxPool", signal(1, NAN, 5, 2)), 5)
    y, index = by_onnxruntime.run("MaxPool", [signal(-INF, -INF)], 2, kernel_shape=[2])
    claim = "ONNX Runtime gives the lowest float and the index -1 for a window of -inf"
    expect(claim, [y.item(), index.item()], [np.finfo(np.float32).min, -1])
    x, window = signal(1, 2, 3, 4, 5), {"kernel_shape": [2], "dilations": [2]}
    y = onnx("MaxPool", x, auto_pad="SAME_UPPER", **window)
    claim = "ONNX Runtime works out its 'same' padding without the dilation"
    expect(claim, y, onnx("MaxPool", x, pads=[0, 1], **window))
    expect(claim, y.size, 4)


def keras_pooling() -> None:
    y = keras.layers.AveragePooling1D(3, 2, "same")(signal(1, 2, 6, 3).reshape(1, 4, 1))
    expect("Keras on PyTorch fills uneven 'same' padding with the edge", y, [3, (6 + 3 + 3) / 3])


def convolution() -> None:
    x, tap = signal(1, 2, 4, 8), signal(1)
    y = onnx("ConvTranspose", x, tap, strides=[2], auto_pad="SAME_UPPER")
    claim = (
        "ONNX Runtime's transposed 'same' adds no outputs after a kernel shorter than the stride"
    )
    expect(claim, y, [1, 0, 2, 0, 4, 0, 8])
    y = onnx("Conv", x, tap, strides=[4], auto_pad="SAME_UPPER")
    expect("ONNX Runtime's 'same' can skip inputs before a kernel shorter than the stride", y, 2)
    expect_refusal(
        "ONNX Runtime refuses a dilated convolution with 'same' padding",
        "Dilation not supported",
        lambda: onnx("Conv", x, signal(1, 1), dilations=[2], auto_pad="SAME_UPPER"),
    )
    y = keras.layers.Conv1DTranspose(1, 1, 2, kernel_initializer="ones")(x.reshape(1, 4, 1))
    claim = "Keras's transposed 'valid' gives at least size * stride outputs"
    expect(claim, y, [1, 0, 2, 0, 4, 0, 8, 0])


def formulas() -> None:
    expect("PyTorch's sign of NaN is 0", torch.sign(torch.tensor(NAN)), 0)


def rows() -> None:
    expect("ONNX Runtime's ReduceMax can pass over a NaN", onnx("ReduceMax", signal(1, NAN, 5)), 5)
    y = onnx("LayerNormalization", signal(10000, 10001, 10002, 10003), np.ones(4, np.float32))
    expect("ONNX Runtime's layer norm loses the variance to a large mean", y.max() > 400, True)
    expect(
        "Keras's layer norm has an epsilon of 1e-3", keras.layers.LayerNormalization().epsilon, 1e-3
    )
    y = functional.rms_norm(torch.tensor([2.0**-20]), [1])
    expect("PyTorch's RMS norm has an epsilon of 2^-23", y, 2**-20 / (2**-40 + 2**-23) ** 0.5)
    expect(
        "Keras's RMS norm has an epsilon of 1e-6", keras.layers.RMSNormalization().epsilon * 1e6, 1
    )
    expect("ONNX Runtime's sigmoid of -20 is 0", onnx("Sigmoid", signal(-20)) == 0, True)


def optimisers() -> None:
    # PyTorch's Adam stands in for ours, which the cases hold to it.
    theirs, ours = keras.Variable([1.0]), torch.ones(1)
    keras_adam, adam = keras.optimizers.Adam(0.1, epsilon=0.01), torch.optim.Adam([ours], 0.1)
    for step, gradient in enumerate([0.5, -0.25, 1], 1):
        ours.grad = torch.tensor([float(gradient)])
        keras_adam.apply([ours.grad.clone()], [theirs])
        adam.param_groups[0]["eps"] = 0.01 / (1 - 0.999**step) ** 0.5
        adam.step()
    expect("Keras's Adam adds epsilon before the bias correction", theirs.value, ours)
    expect("Keras's Adam has an epsilon of 1e-7", keras.optimizers.Adam().epsilon * 1e7, 1)
    expect("Keras's AdamW decays by 0.004", keras.optimizers.AdamW().weight_decay, 0.004)
    expect(
        "PyTorch's AdamW decays by 0.01", torch.optim.AdamW([ours]).defaults["weight_decay"], 0.01
    )


def check() -> None:
    keras_recurrent()
    onnx_recurrent()
    pytorch_recurrent()
    activation_constants()
    pytorch_pooling()
    onnx_pooling()
    keras_pooling()
    convolution()
    formulas()
    rows()
    optimisers()
