import threading

import pytest

from fewer._parallel.threads import in_threads


def test_items_run_side_by_side_and_keep_their_order():
    meeting = threading.Barrier(3, timeout=20)
    assert in_threads(lambda item: (meeting.wait(), item)[1], range(9), 3) == list(range(9))


def test_an_error_in_any_thread_reaches_the_caller():
    caller, meeting = threading.current_thread(), threading.Barrier(2, timeout=20)

    def work(item):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise IndexError("from the other thread")

    with pytest.raises(IndexError, match="other thread"):
        in_threads(work, range(2), 2)


def test_nested_calls_do_not_block():
    assert in_threads(lambda n: sum(in_threads(abs, range(n), 2)), [3, 4, 5], 2) == [3, 6, 10]
