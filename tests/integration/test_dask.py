"""Jobs on a real Dask cluster, on loopback."""

import os
import time

import dask
import pytest
from distributed import Client, KilledWorker, LocalCluster

from evenframe import Budget, Schedule
from evenframe.workers import Cluster


@pytest.fixture
def client():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_results_and_errors_come_back_and_a_dead_worker_is_its_jobs_error(client):
    def where(limit):  # local, so that it travels by value
        yield from range(limit)
        return os.getpid(), limit

    errors, executor = [], client.get_executor(pure=False)
    budget = Budget(on_error=errors.append)
    found = budget.spawn(where, 1000, executor=executor, deliver_in=2)
    budget.spawn(divmod, 1, 0, executor=executor, deliver_in=2)
    budget.spend(steps=1)
    assert not found.done
    budget.spend(steps=1)
    assert found.result()[0] != os.getpid()
    assert found.result()[1] == 1000

    budget.spawn(os._exit, 1, executor=executor, deliver_in=1)
    budget.spend(steps=1)
    assert [type(error) for error in errors] == [ZeroDivisionError, KilledWorker]

    later = budget.spawn(pow, 2, 5, executor=executor)  # on the worker that replaces it
    while not later.done:
        budget.spend(steps=1)
        time.sleep(0.01)
    assert later.result() == 32


def test_a_cluster_with_no_workers_is_an_error_and_not_a_hang(client):
    client.cluster.scale(0)
    while client.nthreads():
        time.sleep(0.05)
    budget = Budget()
    budget.worker_timeout = 0.5
    budget.spawn(pow, 2, 5, executor=client.get_executor(), deliver_in=1)
    with pytest.raises(TimeoutError, match="see that it has workers"):
        budget.spend(steps=1)
    with pytest.raises(TypeError, match="pool of threads"):
        Schedule().group("g", executor=client.get_executor())
    with pytest.raises(TypeError, match="get_executor"):
        budget.spawn(pow, 2, 5, executor=client)


def test_a_cluster_shares_objects_and_a_killed_worker_fails_only_its_own_job(tmp_path):
    def work(notes, name):
        notes.append(name)
        (tmp_path / f"{name}.part").write_text(str(os.getpid()))
        (tmp_path / f"{name}.part").rename(tmp_path / name)
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return notes[0], name

    def spend_until(condition):
        while not condition():
            budget.spend(steps=1)
            time.sleep(0.01)

    notes, errors = ["shared"], []
    budget = Budget(on_error=errors.append)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as machines,
        Client(machines) as client,
    ):
        with Cluster(client, shared=[notes]) as pool:
            assert pool.max_workers == 2
            jobs = [budget.spawn(work, notes, name, executor=pool) for name in "ab"]
            spend_until(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
            os.kill(int((tmp_path / "a").read_text()), 9)
            spend_until(lambda: errors)
            client.wait_for_workers(2)
            jobs.append(budget.spawn(work, notes, "c", executor=pool))  # on the new worker
            spend_until((tmp_path / "c").exists)
            (tmp_path / "go").touch()
            spend_until(lambda: all(job.done for job in jobs))
        assert client.submit(pow, 2, 5).result() == 32
    assert [type(error) for error in errors] == [KilledWorker]
    assert [job.result() for job in jobs[1:]] == [("shared", "b"), ("shared", "c")]
    assert notes == ["shared"]
