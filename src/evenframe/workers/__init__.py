"""Executors that run jobs on other cores, or on other machines.

Pass one to `spawn` as `executor=`. The job keeps its weight, its key and its place in a replay.

| Executor | Runs jobs | Needs the extra |
|---|---|---|
| `Processes` | On the other cores of this machine | `processes` |
| `Cluster` | On a Dask cluster | `cluster` |
"""

from evenframe.workers._cluster import Cluster
from evenframe.workers._processes import Processes

__all__ = ["Cluster", "Processes"]
