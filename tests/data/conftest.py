import numpy as np
import pandas as pd
import pytest

from fewer._io.dataset import read_dataset
from fewer._io.read.raw import ReadOptions


@pytest.fixture
def clean():
    """A small table with every ordinary kind of column."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "Größe": rng.normal(size=30).round(2),
            "price": rng.uniform(5, 5000, 30).round(2),
            "count": rng.integers(0, 9, 30).astype(float),
            "region": rng.choice(["NA", "Köln", "L'Aquila"], 30),
            "class": rng.choice(["None", "mild"], 30),
        }
    )
    table.loc[3, "price"] = np.nan
    return table


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a dataset, with the options of the command line as keywords."""

    def read_content(content, **settings):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        stated = {name: settings.pop(name) for name in list(settings) if name in vars(ReadOptions())}
        return read_dataset(str(path), options=ReadOptions(**stated), **settings)

    return read_content
