"""Fits y = scale * x + shift for each feature by gradient descent: on one process, then on four
with the samples dealt out (data parallel), and with the elements dealt out (model parallel)."""

import numpy as np

import ringops

FEATURES, SAMPLES, STEPS, RATE = 3, 101, 60, 0.3

# A sample is a column.
X = np.random.default_rng(0).normal(size=(FEATURES, SAMPLES))
Y = np.array([[2], [-1], [0.5]]) * X + np.array([[1], [4], [-3]])


def fit(place):
    """`place` turns an array into an operand. The steps are the same wherever that lies."""
    mul, add, sub = (ringops.create_operator(name, "float64") for name in ("Mul", "Add", "Sub"))
    squares = ringops.create_operator("Reduce", "float64", mode="sum_sqr", keepdims=True)
    x, y, weight = place(X), place(Y), place(np.full((1, 1), 1 / SAMPLES))
    scale, shift = place(np.ones((FEATURES, 1))), place(np.zeros((FEATURES, 1)))
    for _ in range(STEPS):
        (scaled,) = mul.forward([x, scale])
        (predicted,) = add.forward([scaled, shift])
        (error,) = sub.forward([predicted, y])

        (d_error,) = squares.backward([error], [weight])
        d_scaled, d_shift = add.backward([scaled, shift], [d_error])
        _, d_scale = mul.backward([x, scale], [d_scaled])

        (scale,) = sub.forward([scale, *mul.forward([d_scale, RATE])])
        (shift,) = sub.forward([shift, *mul.forward([d_shift, RATE])])
    return scale, shift


def fit_distributed(group, layout):
    grid = ringops.Grid(group)
    fitted = fit(lambda array: ringops.DistMatrix.from_global(grid, array, layout))
    return [each.to_global() for each in fitted]


if __name__ == "__main__":
    fits = {
        "one process": fit(np.asarray),
        "data parallel": ringops.spawn(fit_distributed, 4, "star_vc")[0],
        "model parallel": ringops.spawn(fit_distributed, 4, "mc_mr")[0],
    }
    for name, (scale, shift) in fits.items():
        np.testing.assert_allclose([scale, shift], fits["one process"], rtol=1e-9)
        print(f"{name + ':':16}scale {scale.ravel().round(2)} shift {shift.ravel().round(2)}")
