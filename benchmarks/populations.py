"""Tables whose truth is known. A population gives a table, its target, and fresh tables like it."""

import numpy as np
import pandas as pd

FRESH_ROWS = 20_000


def independent(draw, n_rows):
    return lambda rng: (*draw(rng, n_rows), [draw(rng, FRESH_ROWS)])


def normal(rng, n_rows, n_columns=10):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def shifted(n_rows, n_columns, shift, share=0.5, n_shifted=3):
    """Normal columns, of which some are shifted in one class."""

    def draw(rng, n_rows):
        y, X = (rng.random(n_rows) < share).astype(int), normal(rng, n_rows, n_columns)
        X.iloc[:, :n_shifted] += shift * y[:, None]
        return X, y

    return independent(draw, n_rows)


def measured(n_rows, target):
    def draw(rng, n_rows):
        X = normal(rng, n_rows)
        return X, np.asarray(target(X, rng.normal(size=n_rows)))

    return independent(draw, n_rows)


def copied(population, rows_of):
    def table(rng):
        X, y, [(new, new_y)] = population(rng)
        rows, new_rows = (rng.permutation(rows_of(rng, each)) for each in (y, new_y))
        return X.iloc[rows].reset_index(drop=True), y[rows], [(new.iloc[new_rows], new_y[new_rows])]

    return table


def tripled(rng, y):
    return np.arange(len(y)).repeat(3)


def oversampled(rng, y):
    return np.append(np.arange(len(y)), rng.choice(np.flatnonzero(y), len(y) - 2 * y.sum()))


def patients(shift):
    """Eight similar rows for each patient, who has one class."""

    def draw(rng, n_rows):
        X, y, _ = shifted(n_rows // 8, 10, shift)(rng)
        patient = np.arange(n_rows) // 8
        X = X.iloc[patient].reset_index(drop=True) + 0.3 * normal(rng, n_rows)
        return X.assign(patient_id=100 + patient), y[patient]

    return independent(draw, 240)


def sorted_by_class(rng):
    """The fresh rows have record numbers too, but are not sorted."""
    X, y, [(new, new_y)] = shifted(200, 10, 0)(rng)
    X, new = (each.assign(record=rng.integers(1, 30, len(each)).cumsum()) for each in (X, new))
    return X, np.sort(y), [(new, new_y)]


def zip_codes(rng):
    effects = rng.normal(size=60)

    def draw(rng, n_rows):
        X, places = normal(rng, n_rows, 6), rng.integers(60, size=n_rows)
        y = effects[places] + 0.5 * X["x0"] + 0.5 * rng.normal(size=n_rows) > 0
        return X.assign(zip=10_000 + 37 * places), y.to_numpy(int)

    return independent(draw, 400)(rng)


def three_way(rng, n_rows):
    X = normal(rng, n_rows, 14)
    return X, ((X.iloc[:, :3].prod(axis=1) > 0) ^ (rng.random(n_rows) < 0.05)).to_numpy(int)


def batches(rng, n_rows):
    """A batch shifts a third of the columns, and holds more of one class. No column adds to it."""
    X, batch = normal(rng, n_rows, 60), rng.integers(2, size=n_rows)
    X.iloc[:, :20] += 1.5 * batch[:, None]
    return X.assign(batch=np.array(["a", "b"])[batch]), (rng.random(n_rows) < 0.2 + 0.6 * batch).astype(int)


def series(build, n_rows=300):
    """``build`` turns random draws into a series. The fresh tables are 50 ways for it to go on."""

    def table(rng):
        past, n_next = rng.normal(size=(n_rows, 7)), n_rows // 10
        dates, ways = pd.date_range("2020-01-01", periods=n_rows + n_next), []
        for _ in range(50):
            cells, y = build(np.vstack([past, rng.normal(size=(n_next, 7))]))
            ways.append((pd.DataFrame(cells).add_prefix("x").assign(date=dates), y))
        X, y = ways[0]
        return X[:n_rows], y[:n_rows], [(X[n_rows:], y[n_rows:]) for X, y in ways]

    return table


def walks(draws):
    return draws[:, 1:].cumsum(axis=0), draws[:, 0].cumsum()


def trending(slope):
    """The target and one column rise together. With a slope, another column adds to the target."""

    def build(draws):
        trend, cells = np.arange(len(draws)) / 60, draws[:, 1:].copy()
        cells[:, 0] += trend
        return cells, trend + slope * cells[:, 1] + draws[:, 0]

    return build


def steady(draws):
    """A real relation, in noise that carries over from one row to the next."""
    noise = pd.Series(draws[:, 0]).ewm(alpha=0.3).mean().to_numpy()
    return draws[:, 1:], draws[:, 1] + draws[:, 2] + 2 * noise
