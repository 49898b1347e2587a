"""Save a game in the middle of a script and a timer, load it, and look ahead with a fork."""

import tempfile
from pathlib import Path

from evenframe import Loop, saving, script


class Farm:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.field, self.gold = "empty", 0
        loop.schedule.start(self.grow)
        loop.schedule.repeat(self.pay_rent, seconds=4)

    @saving.resumable
    async def grow(self) -> None:
        while True:
            for self.field in ("sown", "green", "ripe"):
                await script.wait(seconds=1)
            self.gold += self.loop.random.randint(5, 15)

    def pay_rent(self, dt: float) -> None:
        self.gold -= 3

    def __str__(self) -> str:
        return f"after {self.loop.time:4.1f} s the field is {self.field}, with {self.gold} gold"


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "farm.save")

    farm = Farm(Loop(tick_rate=10, mode="unpaced"))
    farm.loop.run(ticks=45)
    saving.save(farm.loop, farm, path)
    print(f"saved:     {farm}")

    ahead, future = saving.fork(farm.loop, farm)
    ahead.run(ticks=100)
    print(f"foreseen:  {future}")

    loaded = saving.load(Loop(mode="unpaced"), path)
    print(f"loaded:    {loaded}")
    loaded.loop.run(ticks=100)
    print(f"played on: {loaded}")
    assert str(loaded) == str(future)
