"""One tick of a crowd, cut into chunks that run side by side."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, wait

import numpy as np

from evenframe.crowd._undoable import Array


def run_in_chunks(
    executor: Executor,
    update: Callable[[Array, Array], object],
    indices: Array,
    dt: Array,
    chunk_size: int,
) -> None:
    """Run every chunk, wait for them all, and then raise the error of the first that had one."""
    count = -(-len(indices) // chunk_size)
    chunks = list(zip(np.array_split(indices, count), np.array_split(dt, count), strict=True))
    futures: dict[int, Future[object]] = {}
    errors: dict[int, BaseException] = {}
    try:
        try:
            for number in range(1, count):
                futures[number] = executor.submit(update, *chunks[number])
        except Exception as error:  # shut down, say: the members still get their time
            errors[count] = error
        for number, chunk in enumerate(chunks):
            # This thread takes what no worker has begun, so a busy pool cannot hold up the tick.
            if number not in futures or futures[number].cancel():
                futures.pop(number, None)
                try:
                    update(*chunk)
                except Exception as error:
                    errors[number] = error
        wait(futures.values())
    except BaseException as interruption:  # Ctrl-C: the game must not go on beside the chunks
        begun = [future for future in futures.values() if not future.cancel()]
        for failure in [*errors.values(), *(future.exception() for future in begun)]:
            if failure is not None:
                interruption.add_note(f"before this, a chunk of the crowd raised {failure!r}")
        raise
    for number, future in futures.items():
        if (failure := future.exception()) is not None:
            errors[number] = failure
    if errors:
        raise errors[min(errors)]
