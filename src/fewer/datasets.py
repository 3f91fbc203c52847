"""The sixteen UCI tables of the two papers, by name."""

import os
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any

import arff
import pandas as pd
from sklearn.datasets import fetch_file, get_data_home

__all__ = ["NAMES", "load"]

_HOSTS = {"uci": "https://archive.ics.uci.edu", "openml": "https://www.openml.org"}
_UCI = "{uci}/ml/machine-learning-databases/"
_ZOO = {"mammal": 41, "bird": 20, "reptile": 5, "fish": 13, "amphibian": 4, "insect": 8, "invertebrate": 10}


@dataclass(frozen=True)
class _Source:
    """A data set's expected size and class counts, and the layout of its publisher's file."""

    n_features: int
    class_counts: dict[Any, int]
    url: str
    target: int | str = -1
    #: Leading columns that only identify the row.
    n_ids: int = 0
    header: bool = False
    sep: str = ","
    relabel: dict[Any, Any] = field(default_factory=dict)


def _numbered_classes(*counts: int) -> dict[int, int]:
    """The counts of classes that are numbered from 1. A class with no rows is left out."""
    return {label: count for label, count in enumerate(counts, 1) if count}


_SOURCES = {
    "arrhythmia": _Source(
        279,
        _numbered_classes(245, 44, 15, 15, 13, 25, 3, 2, 9, 50, 0, 0, 0, 4, 5, 22),
        _UCI + "arrhythmia/arrhythmia.data",
    ),
    "dermatology": _Source(
        34, _numbered_classes(112, 61, 72, 49, 52, 20), _UCI + "dermatology/dermatology.data"
    ),
    "german": _Source(
        24, _numbered_classes(700, 300), _UCI + "statlog/german/german.data-numeric", sep=r"\s+"
    ),
    "glass": _Source(9, _numbered_classes(70, 76, 17, 0, 13, 9, 29), _UCI + "glass/glass.data", n_ids=1),
    "hepatitis": _Source(19, _numbered_classes(32, 123), _UCI + "hepatitis/hepatitis.data", target=0),
    "hill_valley": _Source(
        100, {0: 307, 1: 299}, _UCI + "hill-valley/Hill_Valley_with_noise_Training.data", header=True
    ),
    "ionosphere": _Source(34, {"b": 126, "g": 225}, _UCI + "ionosphere/ionosphere.data"),
    "musk1": _Source(166, {0: 269, 1: 207}, "{uci}/static/public/74/data.csv", n_ids=2, header=True),
    "parkinsons": _Source(
        22, {0: 48, 1: 147}, _UCI + "parkinsons/parkinsons.data", target="status", n_ids=1, header=True
    ),
    "pima": _Source(
        8,
        {0: 500, 1: 268},
        "{openml}/data/download/37/dataset_37_diabetes.arff",
        header=True,
        relabel={"tested_negative": 0, "tested_positive": 1},
    ),
    "sonar": _Source(60, {"M": 111, "R": 97}, _UCI + "undocumented/connectionist-bench/sonar/sonar.all-data"),
    "spambase": _Source(57, {0: 2788, 1: 1813}, _UCI + "spambase/spambase.data"),
    "vehicle": _Source(
        18,
        {"bus": 218, "opel": 212, "saab": 217, "van": 199},
        "{openml}/data/download/54/dataset_54_vehicle.arff",
        header=True,
    ),
    "wdbc": _Source(30, {"B": 357, "M": 212}, _UCI + "breast-cancer-wisconsin/wdbc.data", target=1, n_ids=1),
    "wine": _Source(13, _numbered_classes(59, 71, 48), _UCI + "wine/wine.data", target=0),
    "zoo": _Source(16, _ZOO, _UCI + "zoo/zoo.data", n_ids=1, relabel=dict(enumerate(_ZOO, 1))),
}

NAMES = tuple(_SOURCES)


def local_file(*parts: str) -> Path | None:
    """A file under the folder that ``FEWER_DATA`` names, if it is there."""
    if not (folder := os.environ.get("FEWER_DATA")):
        return None
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise ValueError(f"FEWER_DATA is {folder}, which is not a folder. Correct it or unset it.")
    return path if (path := root.joinpath(*parts)).is_file() else None


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load one of the papers' UCI tables.

    It is read from ``uci/<name>.csv`` under the folder that the environment variable ``FEWER_DATA``
    names or, failing that, downloaded once into scikit-learn's data folder. Either way its shape and
    class counts are checked.

    Parameters
    ----------
    name : str
        One of ``fewer.datasets.NAMES``, such as "sonar" or "wine".

    Returns
    -------
    X : DataFrame of shape (n_samples, n_features)
        The features as floats. Nothing is scaled, and missing cells are NaN.
    y : Series of shape (n_samples,)
        The classes.

    Raises
    ------
    ValueError
        If the name is unknown, or the file is not that table.
    OSError
        If there is no local file and the download fails.

    Examples
    --------
    >>> from fewer import datasets
    >>> "sonar" in datasets.NAMES
    True
    >>> X, y = datasets.load("sonar")  # doctest: +SKIP
    >>> X.shape  # doctest: +SKIP
    (208, 60)
    """
    if name not in _SOURCES:
        raise ValueError(f"There is no data set {name!r}. Choose from {', '.join(NAMES)}.")
    source = _SOURCES[name]
    if path := local_file("uci", f"{name}.csv"):
        return _read_checked(name, path, _Source(source.n_features, source.class_counts, "", header=True))
    url = source.url.format(**_HOSTS)
    advice = f"put the table in uci/{name}.csv, with a header and the class last, and set FEWER_DATA"
    advice += " to the folder that holds uci/."
    try:
        folder = Path(get_data_home()) / "fewer"
        folder.mkdir(exist_ok=True)
        path = fetch_file(url, folder, name + Path(url).suffix, n_retries=1)
    except (OSError, HTTPException) as error:
        raise OSError(
            f"Could not download {name} from {url} ({error}). Try again online, or {advice}"
        ) from error
    try:
        return _read_checked(name, path, source)
    except ValueError as error:
        path.unlink()  # fetch_file would otherwise keep returning the bad download
        raise ValueError(f"{error} It came from {url} and was not kept. Try again, or {advice}") from None


def _read_checked(name: str, path: Path, source: _Source) -> tuple[pd.DataFrame, pd.Series]:
    try:
        X, y = _read(path, source)
    except (ValueError, LookupError, arff.ArffException) as error:
        raise ValueError(f"{path} cannot be read as {name}: {str(error).strip()}.") from error
    shape, counts = (sum(source.class_counts.values()), source.n_features), y.value_counts().to_dict()
    if X.shape != shape:
        raise ValueError(f"{path} is not {name}: its rows and features are {X.shape}, not {shape}.")
    if counts != source.class_counts:
        shown = dict(list(counts.items())[:20])
        raise ValueError(f"{path} is not {name}: its class counts are {shown}, not {source.class_counts}.")
    return X, y


def _read(path: Path, source: _Source) -> tuple[pd.DataFrame, pd.Series]:
    if path.suffix == ".arff":
        content = arff.loads(path.read_text(encoding="utf-8"))
        table = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    else:
        table = pd.read_csv(path, sep=source.sep, header=0 if source.header else None, na_values="?")
    y = table.pop(source.target if isinstance(source.target, str) else table.columns[source.target])
    X = table.iloc[:, source.n_ids :].astype(float)
    if not source.header:
        X.columns = [f"a{number}" for number in range(1, X.shape[1] + 1)]
    y = y.map(source.relabel) if source.relabel else y
    return X, (y.astype(int) if y.dtype.kind == "f" and (y % 1 == 0).all() else y).rename("class")
