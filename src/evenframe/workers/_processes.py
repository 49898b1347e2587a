"""`Processes`, on loky. A death breaks a whole loky pool, so each worker is a pool of one."""

import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from multiprocessing import Pipe
from queue import LifoQueue
from typing import Any

from evenframe import _checks as checks
from evenframe._extras import needs_extra
from evenframe.workers._relay import Relay, end_before_other_pools

_MOST_WORKERS = 1024


def _begin_worker(lifeline: Any, pool: str, shared: bytes) -> None:
    from evenframe.workers._parcels import receive_shared

    def end_with_the_game() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent, and the system closes it if the game is killed
        os._exit(0)

    threading.Thread(target=end_with_the_game, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in a terminal is for the game
    receive_shared(pool, shared)


class Processes(Relay):
    """An executor with a process for each worker. A worker that dies fails only its own job.

    A worker starts with its first job, and ends with the game. The game's script needs no
    `if __name__ == "__main__":`, since workers do not run it.

    Args:
        count: How many workers. By default one for each core but the game's own.
        shared: Large objects that never change, such as a map. Each is sent to a worker once, as
            it is now. A job that is given one of them, or uses it as a global, gets that copy.

    ```python
    with Processes(shared=[world_map]) as pool:
        loop.jobs.spawn(find_path, world_map, start, goal, executor=pool, on_done=follow)
        loop.run(update, draw)
    ```
    """

    def __init__(self, count: int | None = None, *, shared: Sequence[Any] = ()) -> None:
        with needs_extra("processes"):
            import loky  # type: ignore[import-untyped]

        if count is None:
            count = max(1, loky.cpu_count() - 1)
        self._count = checks.whole("count", count, least=1, most=_MOST_WORKERS)
        super().__init__(self._count, shared, "processes")
        self._new_pool = loky.ProcessPoolExecutor
        self._idle: LifoQueue[Any] = LifoQueue()  # `None` for a worker that has yet to start
        for _ in range(self._count):
            self._idle.put(None)
        self._lifeline = Pipe(duplex=False)

    @property
    def max_workers(self) -> int:
        """How many jobs it runs at once."""
        return self._count

    def _send(self, parcel: bytes) -> bytes:
        worker, future = self._idle.get(), None
        try:
            if worker is not None:
                with suppress(BrokenExecutor):  # it has died between two jobs
                    future = worker.submit(self._parcels.call, self._name, parcel)
            if future is None:
                given = self._lifeline[0], self._name, self._packed_shared
                worker = self._new_pool(1, initializer=_begin_worker, initargs=given)
                future = worker.submit(self._parcels.call, self._name, parcel)
                end_before_other_pools()
            outcome: bytes = future.result()
            return outcome
        except BrokenExecutor as error:
            worker = None
            raise RuntimeError("the job's worker has died: it crashed, or was killed") from error
        finally:
            self._idle.put(worker)

    def _stop_workers(self) -> None:
        for worker in filter(None, list(self._idle.queue)):
            worker.shutdown()  # in good order, so that its libraries can clean up
        self._lifeline[1].close()
