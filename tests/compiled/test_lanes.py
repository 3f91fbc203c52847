import numpy as np

from fewer._compiled.jit import inline
from fewer._compiled.lanes import (
    WIDTH,
    any_lane,
    load,
    multiply_add,
    pointer,
    prefetch,
    registers,
    spread,
    store,
    where,
)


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
