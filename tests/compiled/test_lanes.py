import numpy as np
import pytest

from fewer._compiled.jit import CHECKED, INTERPRETED, inline
from fewer._compiled.lanes import (
    WIDTH,
    any_lane,
    load,
    maximum,
    minimum,
    multiply_add,
    pointer,
    prefetch,
    registers,
    spread,
    store,
    total,
    view_as_int32,
    where,
)

pytestmark = pytest.mark.checked


@inline
def exercise(values, out):
    held, second = registers(np.float64), pointer(values, WIDTH + 1)
    prefetch(values, 10**6)
    store(held, WIDTH, load(second, 0))
    a, b = load(values, 0), load(held, WIDTH)
    store(out, 0, where(a < b, multiply_add(a, b, spread(second[2])), (a - b) * (a + b)))
    return any_lane(a < b), any_lane(a < a)


def test_lanes_equal_numpy():
    values, out = np.random.default_rng(0).normal(size=2 * WIDTH + 1), np.empty(WIDTH)
    a, b = values[:WIDTH], values[WIDTH + 1 :]
    assert exercise(values, out) == (True, False)
    np.testing.assert_allclose(out, np.where(a < b, a * b + b[2], (a - b) * (a + b)))


@inline
def combine(values, extremes, bits):
    a, b = load(values, 0), load(values, WIDTH)
    store(extremes, 0, minimum(a, b))
    store(extremes, WIDTH, maximum(a, b))
    store(bits, 0, (view_as_int32(a) & spread(np.int32(~7))) | spread(np.int32(5)))
    return total(a)


def test_extremes_bits_and_sums_equal_numpy():
    values = np.random.default_rng(0).normal(size=(2, WIDTH)).astype(np.float32)
    extremes, bits = np.empty_like(values), np.empty(WIDTH, np.int32)
    assert combine(values, extremes, bits) == pytest.approx(values[0].sum(), abs=1e-5)
    np.testing.assert_array_equal(extremes, np.sort(values, axis=0))
    np.testing.assert_array_equal(bits, values[0].view(np.int32) & ~7 | 5)


def test_an_array_that_is_not_c_ordered_is_refused():
    with pytest.raises(TypeError, match="C-ordered"):
        load_from_array(np.zeros((WIDTH, 2), order="F"), 0)


@inline
def index_array(values, at):
    return values[at // 8, at % 8]


@inline
def load_from_array(values, at):
    load(values, at)


@inline
def store_in_array(values, at):
    store(values, at, spread(1.0))


@inline
def read_pointer(values, at):
    return pointer(values, 5)[at - 5]


@inline
def write_pointer(values, at):
    pointer(values, 5)[at - 5] = 1.0


@inline
def load_from_pointer(values, at):
    load(pointer(pointer(values, 1000), -995), at - 5)


@inline
def store_in_pointer(values, at):
    store(pointer(values, 5), at - 5, spread(1.0))


@inline
def load_from_registers(values, at):
    load(registers(np.float64), at)


@inline
def store_in_registers(values, at):
    store(registers(np.float64), at, spread(1.0))


@pytest.mark.skipif(not (CHECKED or INTERPRETED), reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize(
    ("access", "first", "last"),
    [
        (index_array, -40, 39),  # a negative index counts from the end, as in NumPy
        (load_from_array, 0, 40 - WIDTH),
        (store_in_array, 0, 40 - WIDTH),
        (read_pointer, 0, 39),
        (write_pointer, 0, 39),
        (load_from_pointer, 0, 40 - WIDTH),
        (store_in_pointer, 0, 40 - WIDTH),
        (load_from_registers, 0, 31 * WIDTH),
        (store_in_registers, 0, 31 * WIDTH),
    ],
)
def test_an_overrun_by_one_element_is_caught(access, first, last):
    buffer = np.zeros(120)
    values = buffer[40:80].reshape(5, 8)
    for outside in (first - 1, last + 1):
        with pytest.raises(IndexError):
            access(values, outside)
    assert not buffer.any()
    access(values, first)
    access(values, last)
