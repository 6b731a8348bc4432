import threading

import pytest

from eegprint.pipeline.threads import second_thread


def test_jobs_run_in_order_on_another_thread_and_end_with_the_block():
    done = []
    with second_thread() as aside:
        for n in range(20):
            aside(lambda n=n: done.append((n, threading.current_thread() is threading.main_thread())))
    assert done == [(n, False) for n in range(20)]


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), second_thread() as aside:
        aside(lambda: 1 / 0)
