"""What every class does with the arrays that it is given."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import each_kind, every_kind, refused, same


def unaligned(x):
    moved = np.frombuffer(bytearray(x.nbytes + 1), np.float32, offset=1).reshape(x.shape)
    moved[...] = x
    assert not moved.flags.aligned
    return moved


def read_only(x):
    return np.frombuffer(x.tobytes(), np.float32).reshape(x.shape)


class Subclass(np.ndarray):
    pass


IN_PLACE = {
    "plain": np.copy,
    "read-only": read_only,
    "subclass": lambda x: x.view(Subclass),
    "memoryview": memoryview,
    "stated byte order": lambda x: x.view(x.dtype.newbyteorder(sys.byteorder[0])),
}
CONVERTED = {
    "float64": np.float64,
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "strided": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "column-major": np.asfortranarray,
    "list": np.ndarray.tolist,
}


@each_kind
@pytest.mark.parametrize("form", IN_PLACE | CONVERTED)
def test_every_form_gives_the_same_bits(kind, form):
    (run, x), (other, _) = every_kind(8)[kind], every_kind(8)[kind]
    given = (IN_PLACE | CONVERTED)[form](x)
    y = run(given)
    same(y, other(x))
    same(np.asarray(given, np.float32), x)
    assert type(y) is np.ndarray and y.flags.owndata and y.flags.writeable


def extra_bytes(run, x):
    """The most memory that Python and NumPy hold during a call, beside the result."""
    tracemalloc.start()
    try:
        y = run(x)
        return tracemalloc.get_traced_memory()[1] - y.nbytes
    finally:
        tracemalloc.stop()


@each_kind
def test_contiguous_float32_is_not_copied(kind):
    run, x = every_kind(40000)[kind]
    for form in IN_PLACE.values():
        assert extra_bytes(run, form(x)) < x.nbytes / 10
    assert extra_bytes(run, np.float64(x)) >= x.nbytes  # so a copy would show


@each_kind
def test_what_is_no_real_number_is_refused(kind):
    run, x = every_kind(8)[kind]
    for dtype in (np.complex64, str, object, "datetime64[s]"):
        with refused("invalid_argument", "expected an array of real numbers", TypeError):
            run(np.zeros(x.shape, dtype))
    with refused("invalid_argument", "got NoneType", TypeError):
        run(None)
    with refused("invalid_argument", "got masked values"):
        run(np.ma.masked_less(x, 0))
    with refused("invalid_argument", "inhomogeneous"):
        run([[1, 2], [3]])


@each_kind
def test_calls_keep_no_references(kind):
    run, x = every_kind(8)[kind]
    wrong, plain = x[..., None, None, None].copy(), np.empty(1)
    before = sys.getrefcount(x), sys.getrefcount(wrong)
    y = run(x)
    with refused("size_mismatch", "got shape"):
        run(wrong)
    gc.collect()  # the traceback's cycle
    assert (sys.getrefcount(x), sys.getrefcount(wrong)) == before
    assert sys.getrefcount(y) == sys.getrefcount(plain)
