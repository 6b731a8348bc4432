from collections import Counter
from itertools import pairwise

import pytest

from eegprint.core.protocol import load_protocol
from eegprint.core.records import Marker
from eegprint.core.runs import run_label
from eegprint.stimulus.schedule import SessionPlan, balanced_orders, make_plan

PUBLISHED = load_protocol("published")


def test_the_published_plan():
    plan = make_plan(PUBLISHED, "P01")
    order = [run.condition for run in plan.runs]
    assert order == order[::-1]
    assert Counter(order[:9]) == {"ternary": 3, "quaternary": 3, "independent": 3}
    assert len({run.symbols for run in plan.runs}) == 18
    for run in plan.runs:
        assert run.symbols == "".join(map(str, PUBLISHED.trees[run.condition].sample(133, run.seed)))
    assert SessionPlan.model_validate_json(plan.model_dump_json()) == plan


def test_a_plan_depends_on_the_id_and_seed_alone():
    plan = make_plan(PUBLISHED, "P01")
    assert plan == make_plan(PUBLISHED, " p01 ")
    assert plan != make_plan(PUBLISHED, "P07")
    assert plan != make_plan(PUBLISHED.changed(seed=1), "P01")
    assert make_plan(PUBLISHED).runs[0].seed == 521083887  # on every computer


def test_numbered_participants_take_all_orders_in_turn():
    plans = [make_plan(PUBLISHED, f"sub-{n:02}") for n in range(7, 13)]
    assert len({tuple(run.condition for run in plan.runs) for plan in plans}) == 6
    fixed = PUBLISHED.changed(counterbalance=False)
    assert {make_plan(fixed, f"sub-{n}").runs[0].condition for n in range(3)} == {"ternary"}


@pytest.mark.parametrize("n", range(2, 8))
def test_orders_are_balanced_for_place_and_neighbour(n):
    orders = balanced_orders(n)
    places = Counter(pair for order in orders for pair in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(set(places.values()))) == (n * n, 1)
    assert (len(neighbours), len(set(neighbours.values()))) == (n * (n - 1), 1)


@pytest.mark.parametrize(("run", "index", "expected"), [(2, 0, (2, 1)), (2, 132, (3, 0)), (17, 132, None)])
def test_where_to_continue(run, index, expected):
    assert make_plan(PUBLISHED).after(Marker(0, "1", run=run_label(run, "9f41c2"), index=index)) == expected
