"""Level of detail for objects: guards think often near the player, and seldom far away."""

from evenframe import Schedule
from evenframe.lod import Detail, Level


class Guard:
    def __init__(self, x: float) -> None:
        self.x = x
        self.thoughts = 0

    def think(self, dt: float) -> None:
        self.thoughts += 1


def distance(guard: Guard) -> float:
    return abs(guard.x - player_x)


player_x = 0.0
guards = [Guard(x) for x in range(600)]
schedule = Schedule(tick_rate=60)  # in a game, this is loop.schedule

levels = [Level(ticks=1, below=30, cap=20), Level(ticks=6, below=120), Level(ticks=30)]
detail = Detail(schedule, distance, levels)
tasks = [schedule.every(guard.think) for guard in guards]
for task, guard in zip(tasks, guards, strict=True):
    detail.add(task, guard)
detail.exempt(tasks[-1])  # the captain, however far away
detail.rescore()  # at once, and not over the first quarter of a second

print("each mark is a tenth guard:  # every tick   + every 6th   . every 30th")
for _ in range(8):
    before = sum(guard.thoughts for guard in guards)
    for _ in range(60):
        player_x += 1
        schedule.tick()
    marks = "".join("#+."[level] for level in detail.level_of(tasks[9::10]))
    each_tick = (sum(guard.thoughts for guard in guards) - before) / 60
    print(f"player at {player_x:3.0f}  {marks}  {each_tick:.0f} of {len(guards)} think a tick")
