import os
import sys

import pytest

from fewer._parallel.forked import forked, forking_allowed, may_fork

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*fork"),
]


def test_workers_inherit_what_cannot_be_sent_and_keep_the_order():
    parent = os.getpid()
    with forked(lambda item: (item, os.getpid() != parent), 2) as start:
        assert [future.result() for future in start(range(4))] == [(item, True) for item in range(4)]


def test_a_workers_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), forked(lambda item: 1 / item, 2) as start:
        start([0])[0].result()


def test_only_a_command_may_fork():
    with forking_allowed():
        assert may_fork()
    assert not may_fork()
