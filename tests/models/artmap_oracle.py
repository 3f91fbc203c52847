"""Fuzzy ARTMAP written the slow and obvious way."""

import numpy as np


def total(values):
    return np.cumsum(values)[-1]


def coded(row):
    return np.concatenate([row, 1 - row])


def choice_values(weights, row, choice=0.001):
    return np.array([total(np.minimum(coded(row), w)) / (choice + total(w)) for w in weights])


def train(rows, labels, vigilance, rate=1.0):
    weights, owners = [], []
    for row, label in zip(rows, labels, strict=True):
        needed = vigilance
        for j in np.argsort(-choice_values(weights, row), kind="stable"):
            shared = np.minimum(coded(row), weights[j])
            match = total(shared) / len(row)
            if match < needed:
                continue
            if owners[j] == label:
                weights[j] = rate * shared + (1 - rate) * weights[j]
                break
            needed = match + 1e-10
        else:
            weights.append(coded(row))
            owners.append(label)
    return np.array(weights), np.array(owners)


def predict(weights, owners, rows):
    return np.array([owners[choice_values(weights, row).argmax()] for row in rows])
