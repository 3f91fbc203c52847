import json

import pytest

from tests.golden.cases import CASES, RECORD, outcome

RECORDED = json.loads(RECORD.read_text())


@pytest.mark.parametrize(("table", "search"), CASES)
def test_a_search_selects_what_it_always_did(table, search):
    expected = RECORDED[f"{table} {search}"]
    assert outcome(table, search) == expected | {"score": pytest.approx(expected["score"], abs=2e-6)}
