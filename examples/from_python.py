"""An LSTM and a pooling through ctypes and NumPy. Usage: from_python.py [path of libturnpike]"""

import ctypes as c
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

library = c.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libturnpike.so.0")


def struct(*fields: Any) -> Any:
    """A struct that starts with its size. Zeros fill up the rest, and mean the defaults."""
    types = [("size", c.c_size_t), *((f"f{i}", type(field)) for i, field in enumerate(fields))]
    types.append(("rest", c.c_char * 256))
    layout = type("Struct", (c.Structure,), {"_fields_": types})
    return c.byref(layout(c.sizeof(layout), *fields))


def buffer(array: NDArray[np.float32]) -> tuple[c.c_void_p, c.c_size_t]:
    assert array.dtype == np.float32 and array.flags.c_contiguous
    return c.c_void_p(array.ctypes.data), c.c_size_t(array.size)


def call(name: str, *arguments: Any) -> None:
    error = (c.c_int32 * 64)()  # a code, then the message
    if getattr(library, "turnpike_" + name)(*arguments, error):
        raise RuntimeError(c.string_at(c.addressof(error) + 4).decode())


steps, inputs, hidden = 10, 3, 8
random = np.random.default_rng(0)
x = random.standard_normal((steps, inputs), dtype=np.float32)
w = random.standard_normal((4 * hidden, inputs), dtype=np.float32) / 2
r = random.standard_normal((4 * hidden, hidden), dtype=np.float32) / 2
y, pooled = np.empty((steps, hidden), np.float32), np.empty((steps // 2, hidden), np.float32)
lstm, state, pool = c.c_void_p(), c.c_void_p(), c.c_void_p()
i32, i64, nothing = c.c_int32, c.c_int64, (None, c.c_size_t(0))

layer = struct(i32(0), i32(0), i64(inputs), i64(hidden))  # LSTM, forward
weights = struct(i32(0), *buffer(w), *buffer(r))  # PyTorch's format
call("recurrent_create", layer, weights, c.c_size_t(1), None, c.byref(lstm))
call("recurrent_make_state", lstm, struct(i64(1)), c.byref(state))
call("recurrent_run", lstm, *buffer(x), *buffer(y), state, *nothing)

pairs = struct(i32(0), i32(1), i64(hidden), i64(steps), i64(2), i64(2))  # max, channels last
call("pool_create", pairs, None, c.byref(pool))
call("pool_run", pool, *buffer(y), *buffer(pooled), *nothing)
library.turnpike_recurrent_state_destroy(state)
library.turnpike_plan_destroy(lstm)
library.turnpike_plan_destroy(pool)

# The same in NumPy.
h, cell, outputs = np.zeros(hidden), np.zeros(hidden), []
for step in x:
    i, f, g, o = np.split(w @ step + r @ h, 4)
    cell = cell / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
    h = np.tanh(cell) / (1 + np.exp(-o))
    outputs.append(h)
difference = np.abs(pooled - np.maximum(outputs[::2], outputs[1::2])).max()
print(f"largest difference from NumPy: {difference:.1e}")
sys.exit(0 if difference < 1e-5 else 1)
