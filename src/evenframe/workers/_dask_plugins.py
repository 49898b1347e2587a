"""What a `Cluster` installs in Dask's workers and in its scheduler."""

from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin

from evenframe.workers._parcels import forget_shared, receive_shared


class Shared(WorkerPlugin):
    """Gives each worker the shared objects, before its first job."""

    def __init__(self, pool: str, data: bytes) -> None:
        self._pool, self._data = pool, data

    def setup(self, worker: Any) -> None:
        receive_shared(self._pool, self._data)

    def teardown(self, worker: Any) -> None:
        forget_shared(self._pool)


class NoSecondTry(SchedulerPlugin):
    """Dask gives a dead worker's task to others in turn, so one bad job could kill four."""

    idempotent = True

    async def start(self, scheduler: Any) -> None:
        self._scheduler = scheduler

    def transition(self, key: Any, start: str, finish: str, *args: Any, **more: Any) -> None:
        if finish == "processing" and str(key).startswith("evenframe-"):
            self._scheduler.tasks[key].suspicious = self._scheduler.allowed_failures
