"""Work on other threads: its order, its errors, and how far it runs ahead."""

import threading

import pytest

from pyswgpu.base import background


def test_results_come_in_order_and_before_a_later_error():
    second_done, seen = threading.Event(), []

    def work(number):
        if number == 0:
            second_done.wait()
        second_done.set()
        return 6 // (3 - number)

    with pytest.raises(ZeroDivisionError):
        seen.extend(background.in_order(work, (number for number in range(9)), 2))
    assert seen == [2, 3, 6]


def test_closing_stops_the_work_under_way():
    started, stopped = threading.Event(), []

    def work(number):
        try:
            while number:
                started.set()
                background.stop_if_abandoned()
        finally:
            stopped.append(number)

    results = background.in_order(work, (number for number in range(2)), 2)
    next(results), started.wait()
    results.close()
    assert sorted(stopped) == [0, 1]


def test_work_runs_no_further_ahead_than_allowed():
    drawn = []
    items = (drawn.append(number) or number for number in range(50))
    for number in background.in_order(int, items, 8, ahead=lambda: 3):
        assert len(drawn) <= number + 4
    assert len(drawn) == 50
