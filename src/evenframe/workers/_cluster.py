"""`Cluster`, on Dask's `distributed`."""

import importlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evenframe import _checks as checks
from evenframe.workers._relay import Relay

_MOST_AT_ONCE = 1024  # each job that runs has a waiting thread in the game's process
_RECOUNT_SECONDS = 1.0


class Cluster(Relay):
    """An executor on a Dask cluster. Each of its machines needs evenframe and the game's modules.

    A worker that dies fails the jobs that it was running. Shutting down leaves the cluster itself
    as it is, but a job that has begun there runs to its end.

    Args:
        client: A `distributed.Client`.
        shared: As for `Processes`. A worker that joins later gets them too.
    """

    def __init__(self, client: Any, *, shared: Sequence[Any] = ()) -> None:
        if not hasattr(client, "register_plugin") or client.asynchronous:
            wanted = "a distributed.Client that is not asynchronous"
            raise TypeError(checks.complaint("client", client, wanted, "write Cluster(Client())"))
        super().__init__(_MOST_AT_ONCE, shared, "cluster")
        self._client = client
        self._running: set[Any] = set()
        # By name, so that PyInstaller does not put Dask into every game.
        plugins = importlib.import_module("evenframe.workers._dask_plugins")
        client.register_plugin(plugins.Shared(self._name, self._packed_shared), name=self._name)
        client.register_plugin(plugins.NoSecondTry(), name="evenframe")
        self._count_workers()

    @property
    def max_workers(self) -> int:
        """How many jobs it runs at once: the cluster's threads, which are counted as jobs end."""
        return self._count

    def _count_workers(self) -> None:
        self._counted_at = time.monotonic()
        # With no worker yet, one job waits in the cluster, which may then grow.
        self._count: int = min(max(1, sum(self._client.nthreads().values())), _MOST_AT_ONCE)

    def _send(self, parcel: bytes) -> bytes:
        key = f"evenframe-{os.urandom(16).hex()}"  # by which `NoSecondTry` knows it
        future = self._client.submit(self._parcels.call, self._name, parcel, key=key)
        self._running.add(future)
        try:
            if self._ended:  # just now, so that `_stop_workers` has missed it
                future.cancel()
            outcome: bytes = future.result()
        finally:
            self._running.discard(future)
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            self._count_workers()
        return outcome

    def _stop_workers(self) -> None:
        with suppress(Exception):  # the client may have closed already, which does all of this
            self._client.cancel(list(self._running))
            self._client.unregister_worker_plugin(self._name)
