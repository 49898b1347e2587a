"""See how a game will run on other machines, in every mode, without waiting for it.

The lab runs the real `Loop` on a clock that skips its waits. `simulate` runs a game of given
costs, and `measure` runs your own with its real work multiplied by a factor.

>>> reports = simulate(Machine(update=0.001, render=0.039), tick_rate=50)
>>> [round(reports[mode].game_speed, 2) for mode in ("interpolated", "locked")]
[1.0, 0.5]
"""

from evenframe.lab._divergence import divergence
from evenframe.lab._machine import MACHINES, Machine
from evenframe.lab._plot import plot
from evenframe.lab._report import Report
from evenframe.lab._runs import measure, simulate
from evenframe.lab._table import table

__all__ = ["MACHINES", "Machine", "Report", "divergence", "measure", "plot", "simulate", "table"]
