"""Small ONNX and safetensors files for the tests of programs, written with no library.

As a program, it writes the models that the C test and docs/networks.md load. Usage: FOLDER
"""

import json
import math
import struct
import sys
from pathlib import Path

# The number in ONNX, and the letter in struct, of each type of safetensors.
TYPES = {"F32": (1, "f"), "I32": (6, "i"), "I64": (7, "q"), "BOOL": (9, "?"), "F64": (11, "d")}


def varint(value):
    value %= 1 << 64
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """Of a protocol buffer. A list repeats the field."""
    if isinstance(value, list):
        return b"".join(field(number, entry) for entry in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def packed(dtype, values):
    return struct.pack(f"<{len(values)}{TYPES[dtype][1]}", *values)


def port(name, shape=None, dtype="F32"):
    """An input or output. An axis is a size or a name, which may be empty."""
    kind = field(1, TYPES[dtype][0])
    if shape is not None:
        axes = [field(1 if isinstance(a, int) else 2, a) if a != "" else b"" for a in shape]
        kind += field(2, field(1, axes))
    return field(1, name) + field(2, field(1, kind))


def constant(name, shape, values, dtype="F32", location=None):
    start = field(1, shape) + field(2, TYPES[dtype][0]) + field(8, name)
    if location:
        return start + field(13, field(1, "location") + field(2, location)) + field(14, 1)
    return start + field(9, packed(dtype, values))


def node(operator, inputs, outputs, **integers):
    attributes = [field(1, key) + field(3, value) + field(20, 2) for key, value in integers.items()]
    return field(1, inputs) + field(2, outputs) + field(4, operator) + field(5, attributes)


def model(nodes, inputs, outputs, constants=(), metadata=None):
    graph = field(1, nodes) + field(5, list(constants)) + field(11, inputs) + field(12, outputs)
    entries = [field(1, key) + field(2, value) for key, value in (metadata or {}).items()]
    start = field(1, 8) + field(2, "by hand")
    return start + field(7, graph) + field(8, field(2, 17)) + field(14, entries)


def accumulator():
    """y = gain * (x + sum), and sum_out = x + sum."""
    return model(
        [
            node("Add", ["x", "sum"], ["sum_out"]),
            node("Cast", ["gain"], ["factor"], to=1),
            node("Mul", ["sum_out", "factor"], ["y"]),
        ],
        [port("x", ["batch", 2]), port("sum", ["", 2]), port("gain", [], "I64")],
        [port("y", ["batch", 2]), port("sum_out", ["batch", 2])],
        metadata={"licence": "none"},
    )


def lookup():
    """y = where(keep, [10, 20, 30][index], x), is_large = y > 15, and best = argmax(y)."""
    return model(
        [
            node("Gather", ["table", "index"], ["found"]),
            node("Where", ["keep", "found", "x"], ["y"]),
            node("Greater", ["y", "bound"], ["is_large"]),
            node("ArgMax", ["y"], ["best"]),
        ],
        [port("index", [3], "I64"), port("keep", [3], "BOOL"), port("x", [3])],
        [port("is_large", [3], "BOOL"), port("y", [3]), port("best", [1], "I64")],
        [constant("table", [3], [10, 20, 30]), constant("bound", [], [15])],
    )


def many_buffers(count):
    """Output i is minus input i."""
    nodes = [node("Neg", [f"x{i}"], [f"y{i}"]) for i in range(count)]
    return model(nodes, *([port(f"{name}{i}", [1]) for i in range(count)] for name in "xy"))


def gains():
    """With the inputs and outputs of the model that docs/networks.md exports."""

    def weights(name, *shape):
        return constant(name, list(shape), [math.sin(i) / 4 for i in range(math.prod(shape))])

    return model(
        [
            node("Gemm", ["x", "w", "h"], ["sum"]),
            node("Tanh", ["sum"], ["h_out"]),
            node("MatMul", ["h_out", "head"], ["scores"]),
            node("Sigmoid", ["scores"], ["y"]),
        ],
        [port("x", [1, 8]), port("h", [1, 16])],
        [port("y", [1, 8]), port("h_out", [1, 16])],
        [weights("w", 8, 16), weights("head", 16, 8)],
    )


def with_header(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def safetensors(tensors):
    """Each is (shape, values), or (shape, values, dtype)."""
    header, data = {}, b""
    for name, (shape, values, *rest) in tensors.items():
        dtype = rest[0] if rest else "F32"
        start, data = len(data), data + packed(dtype, values)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, len(data)]}
    return with_header(header, data)


def read_safetensors(path):
    """The reverse, with the metadata. The tensors must be aligned, and fill the file exactly."""
    content = Path(path).read_bytes()
    end = 8 + struct.unpack_from("<Q", content)[0]
    header, data = json.loads(content[8:end]), content[end:]
    metadata = header.pop("__metadata__", {})
    tensors, position = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, (start, stop) = entry["dtype"], entry["data_offsets"]
        letter = TYPES[dtype][1]
        assert start == position and (end + start) % struct.calcsize(letter) == 0, name
        values = struct.unpack(f"<{math.prod(entry['shape'])}{letter}", data[start:stop])
        tensors[name] = (entry["shape"], list(values), *([] if dtype == "F32" else [dtype]))
        position = stop
    assert position == len(data)
    return tensors, metadata


if __name__ == "__main__":
    files = {"accumulator": accumulator(), "lookup": lookup(), "many": many_buffers(100)}
    for name, content in (files | {"gains": gains()}).items():
        Path(sys.argv[1], name + ".onnx").write_bytes(content)
