"""Guards. A behaviour tree of py_trees chooses what each does, and a job finds the way."""

from typing import TYPE_CHECKING

from bodies import Thing, crosses_water, sight_ends
from level import find_path
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector
from pymunk import Vec2d

if TYPE_CHECKING:
    from world import Thief, World

RANGE, HALF_CONE = 250, 0.55  # of a guard's lantern, in pixels and radians


class Guard(Thing):
    def __init__(self, world: "World", posts: list[Vec2d]) -> None:
        super().__init__(world.space, posts[0], radius=15, mass=4)
        self.world, self.posts, self.path = world, posts, []
        self.prey = self.clue = self.search = None
        self.mood = "calm"
        self.tree = Selector("guard", False, [Chase(self), Investigate(self), Patrol(self)])
        world.loop.schedule.every(self.look, ticks=3)  # the guards take turns
        world.loop.schedule.every(self.act)

    def look(self, dt: float) -> None:
        self.prey = next((thief for thief in self.world.thieves if self.sees(thief)), None)

    def sees(self, thief: "Thief") -> bool:
        way = thief.place - self.place
        in_cone = abs(self.body.rotation_vector.get_angle_between(way)) < HALF_CONE
        near = way.length < (RANGE if in_cone else 45)
        return near and not thief.is_hidden() and self.has_line_to(thief.place)

    def has_line_to(self, place: Vec2d) -> bool:
        return sight_ends(self.world.space, self.place, place) == place

    def act(self, dt: float) -> None:
        self.tree.tick_once()

    def go_to(self, goal: Vec2d) -> None:
        """Ask for a path. With deliver_in, it comes on the same tick on every machine."""
        self.path = []
        self.search = self.world.loop.jobs.spawn(
            find_path, self.world.level, self.place, goal,
            preempt=True, deliver_in=8, key=self, on_done=self.take_path,
        )  # fmt: skip

    def take_path(self, path: list[Vec2d]) -> None:
        self.path, self.search = path, None

    def follow_path(self, speed: float) -> bool:
        """Walk on, and return whether the guard has arrived."""
        if self.path and self.place.get_distance(self.path[0]) < 22:
            self.path.pop(0)
        way = self.path[0] - self.place if self.path else Vec2d.zero()
        self.walk(way.normalized() * speed)
        return not self.path and not self.search


class Duty(Behaviour):
    def __init__(self, guard: Guard) -> None:
        super().__init__(type(self).__name__)
        self.guard = guard


class Chase(Duty):
    """Run at a thief who is in sight. The place where the thief was last seen is a clue."""

    def update(self) -> Status:
        guard, prey = self.guard, self.guard.prey
        if not prey or not prey.free:
            return Status.FAILURE
        guard.clue = prey.place
        if crosses_water(guard.world.space, guard.place, prey.place):
            return Status.FAILURE  # so the next duty finds a way round
        if guard.mood != "angry":
            guard.world.make_noise("whistle", guard.place, reach=260)
        guard.mood = "angry"
        way = prey.place - guard.place
        guard.walk(way.normalized() * 185)
        if way.length < 34:
            guard.clue = None
            prey.catch()
        return Status.RUNNING


class Investigate(Duty):
    """Go to a clue, and look round there."""

    def initialise(self) -> None:
        self.goal, self.turned = None, 0.0

    def update(self) -> Status:
        guard = self.guard
        if guard.clue is None:
            return Status.FAILURE
        if self.goal is None or guard.clue.get_distance(self.goal) > 90:
            guard.mood, self.goal, self.turned = "curious", guard.clue, 0.0
            guard.go_to(self.goal)
        if guard.follow_path(speed=125):
            guard.body.angle += 0.09
            self.turned += 0.09
            if self.turned > 6:
                guard.clue = None
        return Status.RUNNING


class Patrol(Duty):
    """Walk from post to post."""

    def initialise(self) -> None:
        self.guard.mood = "calm"
        self.guard.go_to(self.guard.posts[0])

    def update(self) -> Status:
        if not self.guard.follow_path(speed=80):
            return Status.RUNNING
        self.guard.posts.append(self.guard.posts.pop(0))
        return Status.SUCCESS
