"""Jobs on a real Dask cluster, on loopback."""

import os
import time

import dask
import pytest
from distributed import Client, KilledWorker, LocalCluster

from evenframe import Budget, Schedule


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
