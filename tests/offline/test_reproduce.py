import pytest

from eegprint import analyze
from eegprint.core.tree import built_in
from eegprint.offline.study.reproduce import PUBLISHED, published_method
from eegprint.offline.study.run_store import RunStore
from eegprint.stream.simulator.paper import paper_epochs
from tests.helpers import document, invoke, refusal


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.jsonl"


def small(store, *more):
    return (
        "reproduce",
        "--table",
        2,
        "--length",
        300,
        "--directions",
        50,
        "--jobs",
        1,
        "--store",
        store,
        *more,
    )


def test_the_published_counts_add_up():
    rows = [row for table in PUBLISHED.values() for row in table.values()]
    assert [sum(row) for row in rows] == [100] * 12
    assert sum(row[0] for row in rows) == 1079


@pytest.mark.parametrize(("chain", "generator"), [("ternary", "average"), ("quaternary", "autoregressive")])
def test_the_shortcuts_give_what_analyze_gives(chain, generator):
    tree = built_in(chain)
    symbols = tree.sample(300, 1)
    epochs = paper_epochs(generator, tree, symbols, 1)

    def findings(**settings):
        (channel,) = analyze(epochs, symbols, seed=3, **settings).channels.values()
        return channel.clusters, channel.order

    assert published_method(epochs, symbols, 7, 200, 3) == findings(method="paper", k=7, directions=200)
    free = findings()
    assert findings(k=len(free[0])) == free


def test_a_cut_store_resumes_to_the_same_tables(store):
    whole = document(*small(store, "--runs", 3))
    (cell,) = whole["cells"]
    assert cell["published"]["orders"] == {"1": 85, "2": 12, "3": 1, "4": 2}
    for method in ("paper", "default", "default_free_k"):
        assert sum(cell[method]["orders"].values()) == 3
    assert whole["totals"]["variance"]["paper"]["exact_partition"] > 0
    assert whole["totals"]["variance"]["default"]["order_1"] > 0

    store.write_bytes(store.read_bytes()[:-30])
    assert document(*small(store, "--runs", 3)) == whole | {"resumed": 2}
    assert document(*small(store, "--runs", 3)) == whole | {"resumed": 3}
    text = invoke(*small(store, "--runs", 3)).stdout
    assert "Table 2: ternary chain, autoregressive generator" in text
    assert "300 |  85  12   1   2 |" in text


def test_runs_are_reused_only_under_the_same_options(store):
    document(*small(store, "--runs", 1))
    assert document(*small(store, "--runs", 1, "--seed", 1))["resumed"] == 0
    assert document(*small(store, "--runs", 1, "--directions", 40))["resumed"] == 0
    both = document(*small(store, "--runs", 1, "--noise", "both"))
    assert both["resumed"] == 1
    assert [cell["noise"] for cell in both["cells"]] == ["variance", "sd"]


@pytest.mark.parametrize(
    "content", [b"my notes", b'{"format": "eegprint runs", "version": 2}\n', b"\xff\x00"]
)
def test_another_file_is_left_alone(store, content):
    store.write_bytes(content)
    assert "not a store of runs" in refusal(*small(store))
    assert store.read_bytes() == content


def test_a_store_cut_at_any_byte_goes_on(store):
    RunStore(store).add({"run": 0}, "first")
    whole = store.read_bytes()
    for cut in range(len(whole) + 1):
        store.write_bytes(whole[:cut])
        RunStore(store).add({"run": 1}, "second")
        assert RunStore(store).get({"run": 1}) == "second"
        assert RunStore(store).get({"run": 0}) == ("first" if cut >= len(whole) - 1 else None)


def test_jobs_and_dask_exclude_each_other(store):
    assert "not both" in refusal(*small(store, "--dask", "tcp://127.0.0.1:0"))
