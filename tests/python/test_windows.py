"""Conv and Pool."""

import numpy as np
import turnpike
from helpers import PYTORCH_ACTIVATIONS, Case, cases, noise, refused, same


def onnx_windows(attrs):
    pads = np.reshape(attrs["pads"], (2, -1)).T if "pads" in attrs else 0
    return {
        "padding": attrs["auto_pad"].lower() if "auto_pad" in attrs else pads,
        "stride": attrs.get("strides", 1),
        "dilation": attrs.get("dilations", 1),
    }


@cases(["conv/torch_conv*"])
def test_pytorch_conv_case(path):
    case = Case(path)
    name = case.attrs.pop("activation", "identity")
    conv = turnpike.Conv(
        case.inputs["weight"],
        case.inputs.get("bias"),
        transposed=case.op == "torch.conv_transpose",
        activation=PYTORCH_ACTIVATIONS.get(name, name),
        **case.attrs,
    )
    case.check("output", conv(case.inputs["input"]))


@cases(["conv/onnx_*"])
def test_onnx_conv_case(path):
    case = Case(path)
    conv = turnpike.Conv(
        case.inputs["W"],
        case.inputs.get("B"),
        format="onnx",
        transposed=case.op == "onnx.ConvTranspose",
        groups=case.attrs.get("group", 1),
        output_padding=case.attrs.get("output_padding", 0),
        **onnx_windows(case.attrs),
    )
    case.check("Y", conv(case.inputs["X"]))


# Those two need padding that Keras does not state.
@cases(["conv/keras_*"], leave_out=["causal", "transpose_short_kernel"])
def test_keras_conv_case(path):
    case = Case(path)
    attrs, kernel, x = case.attrs, case.inputs["kernel"], case.inputs["inputs"]
    is_depthwise = case.op == "keras.DepthwiseConv"
    conv = turnpike.Conv(
        kernel.reshape(*kernel.shape[:-2], 1, -1) if is_depthwise else kernel,
        case.inputs.get("bias"),
        format="keras",
        transposed=case.op == "keras.ConvTranspose",
        groups=x.shape[-1] if is_depthwise else attrs.get("groups", 1),
        stride=attrs.get("strides", 1),
        dilation=attrs.get("dilation_rate", 1),
        padding=attrs.get("padding", "valid"),
        output_padding=attrs.get("output_padding", 0),
        activation=attrs.get("activation", "identity").replace("relu6", "clamp"),
    )
    case.check("outputs", conv(x))


def test_conv_takes_any_size_and_keeps_its_own_weights():
    weight, bias = np.float32([[[100, 10, 1]]]), np.float32([5])
    conv = turnpike.Conv(weight, bias, padding=[(2, 0)])
    weight[:], bias[:] = 0, 0
    for length in [*range(1, 20), 3, 19]:
        x = np.arange(1, length + 1, dtype=np.float32)
        same(conv(x[None]), np.float32([np.convolve(x, [1, 10, 100])[:length] + 5]))
    assert conv(noise(0, 1, 4)).shape == (0, 1, 4)
    assert repr(conv) == "<turnpike.Conv: 1 -> 1 channels, kernel [3]>"


def test_conv_refusals():
    weight = noise(4, 3, 2)
    conv = turnpike.Conv(weight)
    for shape in ((1, 8, 3), (24,), (1, 1, 3, 2)):
        with refused("size_mismatch", f"x: got shape {list(shape)}, expected [batch, 3, length]"):
            conv(noise(*shape))
    with refused("size_mismatch", "expected no empty spatial axis"):
        turnpike.Conv(noise(1, 1, 1, 1))(noise(1, 1, 4, 0))
    with refused("size_mismatch", "weight: got shape [4, 3]"):
        turnpike.Conv(noise(4, 3))
    for options, message in [
        ({"stride": 0}, "stride: got 0"),
        ({"stride": (1, 1)}, "stride: got (1, 1), expected one entry for each of 1 spatial axes"),
        ({"groups": 3}, "groups: got 3"),
        ({"padding": -1}, "pad_before: got -1"),
        ({"padding": "full"}, 'padding: got "full"'),
    ]:
        with refused("invalid_argument", message):
            turnpike.Conv(weight, **options)


def pool_kind(case):
    name = case.op.lower()
    return "max" if "max" in name else "average" if "av" in name else "lp"


@cases(["pool/torch_*pool*"])
def test_pytorch_pool_case(path):
    case = Case(path)
    attrs, x = case.attrs, case.inputs["input"]
    options = {
        name: attrs[name]
        for name in ("stride", "padding", "dilation", "ceil_mode")
        if name in attrs
    }
    options |= {"kernel": attrs.get("kernel_size"), "adaptive": attrs.get("output_size")}
    options |= {"p": attrs.get("norm_type", 2)}
    if case.op == "torch.avg_pool":
        options["count_padding"] = attrs.get("count_include_pad", True)
    pool = turnpike.Pool(pool_kind(case), **options)
    if "indices" in case.outputs:
        y, indices = pool.with_indices(x)
        case.check("output", y)
        case.check("indices", indices)
    case.check("output", pool(x))
    last = turnpike.Pool(pool_kind(case), layout="channels_last", **options)
    case.check("output", np.moveaxis(last(np.moveaxis(x, 1, -1)), -1, 1))


@cases(["pool/onnx_*"])
def test_onnx_pool_case(path):
    case = Case(path)
    attrs = case.attrs
    pool = turnpike.Pool(
        pool_kind(case),
        attrs.get("kernel_shape"),
        adaptive=1 if "Global" in case.op else None,
        ceil_mode=attrs.get("ceil_mode", 0),
        count_padding=attrs.get("count_include_pad", 0),
        p=attrs.get("p", 2),
        **onnx_windows(attrs),
    )
    case.check("Y", pool(case.inputs["X"]))
    if "Indices" in case.outputs:
        form = "tensor_column_major" if attrs.get("storage_order") else "tensor"
        case.check("Indices", pool.with_indices(case.inputs["X"], form)[1])


def test_pool_takes_any_rank_and_size():
    pool = turnpike.Pool("max", 2)
    for shape in [(1, 1, 2), (2, 3, 4, 6), (2, 5, 4, 6), (1, 2, 2, 4, 2), (0, 1, 2)]:
        x = noise(*shape)
        windows = x.reshape(*shape[:2], *(n for size in shape[2:] for n in (size // 2, 2)))
        same(pool(x), windows.max(tuple(range(3, windows.ndim, 2))))
    x = noise(1, 2, 3, 4)
    same(turnpike.Pool("max", adaptive=(None, 1))(x), x.max(3, keepdims=True))
    same(turnpike.Pool("max", 2, padding=1)(np.float32([[[1, 2]]])), np.float32([[[1, 2]]]))
    assert repr(pool) == "<turnpike.Pool: max, kernel 2>"


def test_pool_refusals():
    with refused("size_mismatch", "x: got shape [3, 4, 4], expected [batch, channels, spatial...]"):
        turnpike.Pool("max", (2, 2))(noise(3, 4, 4))
    with refused("invalid_argument", "indices"):
        turnpike.Pool("average", 2).with_indices(noise(1, 1, 4))
    for options, message in [
        ({}, "expected either `kernel` or `adaptive`"),
        ({"kernel": 0}, "kernel: got 0"),
        ({"adaptive": 0}, "adaptive: got 0"),
        ({"kernel": (1, 1, 1, 1)}, "expected 1, 2 or 3 axes"),
        ({"kernel": (2, 2), "stride": [1]}, "stride: got [1]"),
    ]:
        with refused("invalid_argument", message):
            turnpike.Pool("max", **options)
