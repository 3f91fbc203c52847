"""Declaring a method's settings: dataclass fields that carry their valid range, and shared docstrings."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self, dataclass_transform

from sklearn.utils import check_scalar

# A docstring line that holds only {key} is replaced by the text of that key.
_SHARED_DOCS = {
    "size_price": """size_price : float, default=0.05
    The score that keeping every column costs. At 0, size only breaks ties.""",
    "n_features": """n_features : int or float, default=None
    The columns to keep, as a count or a share. By default the prefix of the ranking that scores
    best, or 40% of the columns when there is no target.""",
    "pheromone": """evaporation : float, default=0.2
    The share of the pheromone lost in each iteration (rho).
beta : float, default=1.0
    The weight of the correlations against the pheromone, from 0 to 4.""",
    "take_backs": """take_backs : int or None, default=3
    The most steps undone after each step. None, which ``as_published()`` sets, means no limit and
    costs several times more on wide tables.""",
    "brain_storm": """population : int, default=30
    The number of individuals.
iterations : int, default=60
    The number of iterations, each of which makes one candidate for each individual.
threshold : float, default=0.6
    The expected share of bits that start clear, so higher starts from smaller masks (theta).
slope : float, default=None
    The step falls to half at the middle of the run, and then towards 0. A higher slope spreads
    that fall over more iterations (k). By default half of ``iterations``.
size_price : float, default=0.05
    The score that keeping every column costs. At 0, size only breaks ties.""",
    "clusters": """clusters : int, default=3
    The number of clusters (m). The fittest member of each is its centre.
p_replace : float, default=0.2
    The probability, in each iteration, that a random individual stands in for one centre (P5a).
p_one_cluster : float, default=0.4
    The probability that a candidate has one parent and not two (P6b).
p_one_centre : float, default=0.4
    The probability that a single parent is a centre and not a random member (P6biii).
p_two_centres : float, default=0.5
    The probability that a pair of parents are centres and not random members (P6c).""",
    "swarm": """population : int, default=30
    The number of particles.
iterations : int, default=100
    The number of moves that each particle makes.
inertia : float, default=0.7298
    The share of its velocity that a particle keeps (w).
own_pull : float, default=1.49618
    The acceleration towards the particle's own best position (c1).
swarm_pull : float, default=1.49618
    The acceleration towards the swarm's best position (c2).""",
    "forest": """iterations : int, default=60
    The number of rounds of local seeding, population limiting and global seeding.
area_limit : int, default=15
    The number of trees at the start, and after each limiting.
life_time : int, default=15
    Trees older than this are cut.
local_seeds : int or float, default=6
    The children of each tree of age 0, as a count or a share of the bits (LSC).
global_seeds : int or float, default=0.5
    The bits that a returning tree flips, as a count or a share (GSC).
transfer_rate : float, default=0.05
    The share of the cut trees that return. At least one does.""",
    "pourpanah_2019": """Pourpanah, Shi, Lim, Hao and Tan (2019). Feature selection based on brain storm
optimization for data classification. Applied Soft Computing.""",
    "pudil_1994": """Pudil, Novovicova and Kittler (1994). Floating search methods in feature selection.
Pattern Recognition Letters 15.""",
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings[Class: type](cls: Class) -> Class:
    """Make a method a keyword-only dataclass, and fill in the shared parts of its docstring."""
    if cls.__doc__:
        cls.__doc__ = re.sub(
            r"(?m)^( *)\{(\w+)\}$", lambda line: textwrap.indent(_SHARED_DOCS[line[2]], line[1]), cls.__doc__
        )
    # BaseEstimator supplies the repr, and needs instances to stay hashable.
    dataclass(kw_only=True, eq=False, repr=False)(cls)
    return cls


class PublishedMixin:
    """For a method whose paper used other settings than the defaults."""

    _published: ClassVar[Mapping[str, object]]

    @classmethod
    def as_published(cls, **changes: object) -> Self:
        """Make the method with the published settings, which the class's docstring lists.

        Parameters
        ----------
        **changes : dict
            Settings that replace the published ones.

        Returns
        -------
        Method
            A new instance of this class.
        """
        return cls(**{**cls._published, **changes})


def count[Value](default: Value, minimum: int = 1, *, optional: bool = False) -> Value:
    """A field that holds an integer. None is valid if it is the default, or with ``optional``."""
    return _field(default, partial(check_scalar, target_type=Integral, min_val=minimum), optional)


def between[Value](default: Value, low: float, high: float) -> Value:
    """A field that holds a number from ``low`` to ``high``."""
    return _field(default, partial(_check_between, low=low, high=high))


def share[Value](default: Value) -> Value:
    """A field that holds a number from 0 to 1."""
    return between(default, 0, 1)


def positive[Value](default: Value) -> Value:
    """A field that holds a number above 0."""
    return _field(default, _check_positive)


def count_or_share[Value](default: Value) -> Value:
    """A field that holds a count from 1, or a share given as a float. :func:`as_count` reads it."""
    return _field(default, _check_count_or_share)


def choice(*choices: str) -> str:
    """A field that holds one of ``choices``. The first is the default."""
    return _field(choices[0], partial(_check_choice, choices=choices))


def check_settings(method: Any) -> None:
    """Raise an error that names the first field of ``method`` whose value is not valid."""
    for setting in fields(method):
        value, rule = getattr(method, setting.name), setting.metadata
        if "check" in rule and not (value is None and rule["optional"]):
            rule["check"](value, setting.name)


def check_choice(owner: object, name: str, *choices: str) -> None:
    """Check one attribute of an object that has no fields."""
    _check_choice(getattr(owner, name), name, choices)


def as_count(size: float, total: int) -> int:
    """Read a :func:`count_or_share` as a count from 1 to ``total``."""
    return min(total, int(size) if isinstance(size, Integral) else max(1, round(size * total)))


def _field[Value](default: Value, check: Callable[[Any, str], object], optional: bool = False) -> Value:
    return field(default=default, metadata={"check": check, "optional": optional or default is None})


def _check_between(value: float, name: str, low: float, high: float) -> None:
    check_scalar(value, name, Real)
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value!r}.")


def _check_positive(value: float, name: str) -> None:
    check_scalar(value, name, Real)
    if not 0 < value < float("inf"):
        raise ValueError(f"{name} must be a finite number above 0, not {value!r}.")


def _check_count_or_share(value: object, name: str) -> None:
    if not (int(value) >= 1 if isinstance(value, Integral) else isinstance(value, float) and 0 < value <= 1):
        raise ValueError(f"{name} must be a count from 1 or a share in (0, 1], not {value!r}.")


def _check_choice(value: object, name: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
