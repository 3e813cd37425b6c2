"""The worker pool that every batch command shares."""

import random
import time
from itertools import count, islice

import pytest

from fieldseg.batch import Problems, each
from fieldseg.errors import InputError


@pytest.mark.parametrize("seed", range(3))
def test_results_and_problems_come_in_order_however_long_each_takes(seed):
    rng, problems = random.Random(seed), Problems()
    pauses = rng.choices([0, 0.001, 0.03], [90, 8, 2], k=400)
    broken = sorted(rng.sample(range(400), 30))

    def work(number):
        time.sleep(pauses[number])
        if number in broken:
            raise InputError(str(number))
        return -number

    done = list(each(range(400), work, problems))
    assert done == [(number, -number) for number in range(400) if number not in broken]
    assert problems.messages == list(map(str, broken))


def test_an_endless_supply_is_taken_only_a_little_ahead(monkeypatch):
    monkeypatch.setattr("fieldseg.batch.cores", lambda: 2)
    supply = count()
    results = each(supply, lambda _: time.sleep(0.02), Problems())
    assert [item for item, _ in islice(results, 3)] == [0, 1, 2]
    time.sleep(0.3)
    results.close()
    assert next(supply) <= 12


def test_a_fault_of_our_own_is_not_taken_for_a_broken_file():
    with pytest.raises(ZeroDivisionError):
        list(each([1, 0, 2], lambda number: 1 / number, Problems()))
