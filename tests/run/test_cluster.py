"""Against a real cluster of two worker processes on the loopback interface."""

import gc
import json
import os
import socket
import subprocess
import sys
import time

import dask
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from fewer import FeatureSelector, SubsetScorer, assess
from fewer._parallel import dask_plugins
from fewer._scoring import cluster_backend
from fewer.cli import main
from fewer.papers._units import Unit, UnitLog, run_units

X, y = load_wine(return_X_y=True, as_frame=True)
MASKS = np.random.default_rng(0).random((12, 13)) < 0.4
MASKS[3] = False


@pytest.fixture(scope="module")
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    return lambda: parallel_config(backend="dask", client=client)


@pytest.fixture
def sent(monkeypatch):
    """The names of the values that this process broadcasts."""
    names, register = [], dask_plugins.register

    def recording(client, name, value):
        register(client, name, value)
        names.append(name)

    monkeypatch.setattr(dask_plugins, "register", recording)
    return names


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def broadcast_names(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    return {name for held in names for name in held if name.startswith("fewer-")}


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_search_of_many_batches_gives_the_local_result_and_sends_the_data_once(client, on_cluster, sent):
    selector = FeatureSelector(GaussianNB(), search="sfs", max_features=3, random_state=0)
    local = selector.fit(X, y).history_
    with on_cluster():
        pd.testing.assert_frame_equal(selector.fit(X, y).history_, local, check_exact=True)
    assert len(sent) == 1
    gc.collect()
    assert soon(lambda: not broadcast_names(client))


def test_the_folds_of_one_subset_are_shared_by_the_workers(client, on_cluster):
    def process(model, X, y):
        time.sleep(0.05)
        return os.getpid()

    with on_cluster():
        seen = SubsetScorer(GaussianNB(), X, y, scoring=process).fold_scores(MASKS[:1])
    assert set(seen.ravel()) == set(client.run(os.getpid).values())


def test_a_compiled_engine_uses_the_cluster_only_for_slow_batches(on_cluster, sent, monkeypatch):
    scorer = SubsetScorer("knn", X, y, sample_weight=np.arange(len(y)))
    local = scorer.fold_scores(MASKS)
    for min_seconds, n_sent in ((1e3, 0), (0, 1)):
        monkeypatch.setattr(cluster_backend, "_MIN_REMOTE_SECONDS", min_seconds)
        with on_cluster():
            np.testing.assert_array_equal(scorer.fold_scores(MASKS), local)
        assert len(sent) == n_sent


def test_one_job_keeps_everything_here(client, on_cluster):
    before = tasks_done(client)
    with on_cluster():
        FeatureSelector("tree", n_jobs=1, engine="sklearn", max_evals=3).fit(X, y)
    assert tasks_done(client) == before


def test_a_workers_error_is_the_one_raised(on_cluster):
    with on_cluster(), pytest.raises(ZeroDivisionError):
        FeatureSelector(GaussianNB(), scoring=lambda *_: 1 / 0, search="sfs", max_evals=3).fit(X, y)


def test_a_selector_that_runs_on_a_worker_stays_there(on_cluster):
    selector = FeatureSelector(GaussianNB(), search="sfs", max_features=1, random_state=0)
    local = cross_val_score(selector, X, y, cv=2)
    with on_cluster():
        np.testing.assert_array_equal(cross_val_score(selector, X, y, cv=2, error_score="raise"), local)


def test_the_data_of_a_client_that_vanishes_is_dropped(client):
    with Client(client.scheduler.address, set_as_default=False) as other:
        dask_plugins.register(other, "fewer-orphan", X)
        assert "fewer-orphan" in broadcast_names(client)
    assert soon(lambda: "fewer-orphan" not in broadcast_names(client))


def test_the_commands_take_a_scheduler(client, tmp_path, sent):
    X.assign(target=y).to_csv(table := tmp_path / "wine.csv", index=False)
    command = ["select", str(table), "--search", "sfs", "--model", "knn", "--json"]
    local = CliRunner().invoke(main, command)
    remote = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
    assert json.loads(remote.stdout) == json.loads(local.stdout)
    assert len(sent) == 1


def test_the_default_model_gives_the_local_result(client):
    selector = FeatureSelector(search="sfs", max_features=2, random_state=0)
    local = selector.fit(X, y).history_
    with parallel_config(backend="dask", client=client):
        assert selector.set_params(n_jobs=-1).fit(X, y).history_.equals(local)


def test_outer_folds_give_the_local_result_and_share_one_copy_of_the_data(client, on_cluster, sent):
    selector = FeatureSelector(GaussianNB(), search="sfs", max_features=1, cv=2, random_state=0)
    local, before = assess(selector, X, y, cv=4), tasks_done(client)
    with on_cluster():
        assert assess(selector, X, y, cv=4).to_dict() == local.to_dict()
    assert len(sent) == 1
    assert 1 <= tasks_done(client) - before <= 4 + 1 + 4  # the folds, the fit on all rows, and the refits


def test_a_lone_outer_fold_distributes_its_candidates(client, on_cluster):
    selector = FeatureSelector(GaussianNB(), search="sfs", max_features=1, cv=2, random_state=0)
    cv = [(np.arange(0, 178, 2), np.arange(1, 178, 2))]
    local, before = assess(selector, X, y, cv=cv), tasks_done(client)
    with on_cluster():
        assert assess(selector, X, y, cv=cv).to_dict() == local.to_dict()
    assert tasks_done(client) - before > 2


def test_a_papers_units_share_one_copy_of_each_table(on_cluster, sent, tmp_path):
    def work(table, dataset, column):
        return [{"sum": float(table.iloc[:, column].sum()), "process": os.getpid()}]

    units = [Unit(work, {"dataset": "wine", "column": column}) for column in range(5)]
    log = UnitLog(tmp_path / "units")
    with on_cluster():
        list(run_units(units, {"wine": X, "unused": y}, log, None))
    records = log.frame(units)
    assert records["sum"].tolist() == [X.iloc[:, column].sum() for column in range(5)]
    assert os.getpid() not in set(records["process"])
    assert len(sent) == 1


@pytest.mark.parametrize("command", ["select", "compare", "reproduce"])
def test_a_scheduler_that_does_not_answer_is_one_plain_error(command, tmp_path):
    X.assign(target=y).to_csv(table := tmp_path / "wine.csv", index=False)
    subject = "fslsfoa" if command == "reproduce" else str(table)
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = CliRunner().invoke(main, [command, subject, "--scheduler", address])
    assert result.exit_code == 1
    assert f"No Dask scheduler answers at {address}" in result.stderr


def test_a_worker_that_restarts_has_the_data_again(client, on_cluster, sent):
    scorer = SubsetScorer(GaussianNB(), X, y)
    with on_cluster():
        first = scorer.score(MASKS)
        client.restart_workers(list(client.nthreads())[:1])
        np.testing.assert_array_equal(scorer.score(MASKS), first)
    assert len(sent) == 1


def test_dask_is_not_imported_without_a_cluster():
    script = "import sys, fewer; fewer.FeatureSelector, fewer.assess; print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "distributed" not in output.split()
