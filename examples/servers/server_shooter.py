"""A shooter with one true server: prediction, correction, smooth rivals and fair shots.

    python examples/servers/server_shooter.py             walk with W A S D, and click to shoot
    python examples/servers/server_shooter.py --bots 3    you are a bot too, for three seconds

The server, you and a bot are three processes that talk over UDP on this machine. Every datagram is
held back on purpose, as on a link with a ping of 100 ms. Shoot at what you see, and it hits.
"""

import heapq
import math
import multiprocessing
import random
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from evenframe import Loop, Tick, net
from evenframe.motion import History, Smooth

WIDTH, HEIGHT, RADIUS, SPEED = 640, 400, 12, 240
RELOAD_TICKS = 12
MOST_LAG = 0.5  # seconds. No shooter is believed about an older past than this.

Point = tuple[float, float]
Walker = tuple[float, float, int, int]  # where it is, and which way it is going


def walk(walker: Walker, inputs: tuple[Any, ...], dt: float) -> Walker:
    """One tick of one player. The server runs this, and so does the client, to predict it."""
    x, y, right, down = walker
    for value in inputs:
        match value:  # a client may send anything, so only what makes sense is taken
            case ("walk", -1 | 0 | 1, -1 | 0 | 1):
                _, right, down = value
    x = min(max(x + right * SPEED * dt, RADIUS), WIDTH - RADIUS)
    y = min(max(y + down * SPEED * dt, RADIUS), HEIGHT - RADIUS)
    return x, y, right, down


def is_hit(start: Point, aim: Point, target: Point) -> bool:
    """Whether a shot from `start` through `aim` touches a player."""
    way, to = complex(*aim) - complex(*start), complex(*target) - complex(*start)
    turned = to * way.conjugate() / (abs(way) or 1)
    return turned.real > 0 and abs(turned.imag) <= RADIUS


class Arena:
    """The true game, on the server."""

    def __init__(self, loop: Loop, clients: int) -> None:
        self.loop, self.server = loop, net.Server(loop, clients=clients)
        self.walkers: dict[int, Walker] = {}
        self.shots, self.hits, self.loaded_on = ([0] * (clients + 1) for _ in range(3))
        self.past: History[dict[int, Point]] = History(seconds=MOST_LAG)

    def update(self, tick: Tick) -> None:
        players = list(enumerate(tick.player_inputs))[1:]
        self.walkers = {
            player: walk(self.walkers.get(player, (100.0, 130.0 * player, 0, 0)), inputs, tick.dt)
            for player, inputs in players
            if player not in tick.departed
        }
        self.past.add(self.loop.time, {n: walker[:2] for n, walker in self.walkers.items()})
        for player in self.walkers:
            for value in tick.player_inputs[player]:
                match value:
                    case ("shoot", float(x), float(y), float(seen)) if abs(x + y + seen) < 1e9:
                        self.shoot(player, (x, y), seen)
            if tick.number % 3 == 0:
                self.server.send(player, (player, self.walkers, self.hits))

    def shoot(self, player: int, aim: Point, seen: float) -> None:
        if self.loop.tick_count >= self.loaded_on[player]:
            self.loaded_on[player] = self.loop.tick_count + RELOAD_TICKS
            # Lag compensation: the others stand where the shooter saw them, up to MOST_LAG ago.
            targets = [place for n, place in self.past.at(seen).items() if n != player]
            self.shots[player] += 1
            self.hits[player] += any(is_hit(self.walkers[player][:2], aim, at) for at in targets)


class View:
    """What one player sees: itself ahead of the server, and the others a little behind it."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.client = loop, net.Client(loop)
        self.me: Walker | None = None
        self.picture: Smooth[Point] = Smooth((0.0, 0.0))
        self.others: History[dict[int, Point]] = History(seconds=1)
        self.newest, self.score, self.restarts = -1.0, 0, 0
        self.shot: tuple[Point, float] = ((0.0, 0.0), -1.0)  # the last one's aim and time

    def correct(self) -> None:
        """Take the server's word for it, and predict again from there."""
        if self.client.restarts > self.restarts:  # a new server, whose time has begun again
            self.me, self.newest, self.restarts = None, -1.0, self.client.restarts
        for when, (own, walkers, hits) in self.client.snapshots():
            self.others.add(when, {n: walker[:2] for n, walker in walkers.items() if n != own})
            if when > self.newest:
                me = walkers[own]
                for inputs in self.client.inputs_after(when):
                    me = walk(me, inputs, 1 / self.loop.tick_rate)
                if self.me is None:
                    self.picture = Smooth(me[:2])
                elif math.dist(me[:2], self.me[:2]) > 0.01:
                    self.picture.correct(me[:2])  # eased, so that the picture does not jump
                self.me, self.newest, self.score = me, when, hits[own]

    def update(self, tick: Tick) -> None:
        if self.me is not None:
            self.me = walk(self.me, tick.inputs, tick.dt)
            self.picture.move_to(self.me[:2])

    def rivals(self) -> dict[int, Point]:
        return self.others.at(self.client.view_time) if self.others else {}

    def shoot(self, x: float, y: float) -> None:
        self.loop.inputs.push(("shoot", float(x), float(y), self.client.view_time))
        self.shot = (x, y), self.loop.time


def play_as_bot(view: View, frame: int) -> None:
    """Walk from side to side, and shoot at the middle of what is on the screen."""
    if frame % 100 == 1:
        view.loop.inputs.push(("walk", 1 if frame % 200 == 1 else -1, 0))
    if frame % 20 == 0 and view.me is not None:
        for place in list(view.rivals().values())[:1]:
            view.shoot(*place)


class SlowLink:
    """A UDP socket that holds each datagram back for 40 to 60 ms, and loses one in twenty."""

    def __init__(self) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.held: list[tuple[float, bytes, Any]] = []

    def send(self, datagram: bytes, address: Any) -> None:
        if random.random() > 0.05:
            due = time.perf_counter() + random.uniform(0.04, 0.06)
            heapq.heappush(self.held, (due, datagram, address))

    def exchange(self) -> Iterator[tuple[bytes, Any]]:
        with suppress(BlockingIOError, ConnectionError):
            while self.held and self.held[0][0] <= time.perf_counter():
                self.socket.sendto(*heapq.heappop(self.held)[1:])
            while True:
                yield self.socket.recvfrom(2048)


def serve(pipe: Any) -> None:
    loop, link, addresses = Loop(max_fps=120), SlowLink(), []
    arena = Arena(loop, clients=2)
    pipe.send(link.socket.getsockname())
    for frame in loop:
        for datagram, address in link.exchange():
            if address not in addresses and len(addresses) < 2:
                addresses.append(address)
            if address in addresses:
                arena.server.receive(addresses.index(address) + 1, datagram)
        for tick in frame.ticks():
            arena.update(tick)
        for client, datagram in arena.server.outgoing():
            link.send(datagram, addresses[client - 1])
        if pipe.poll():
            break
    for client in range(1, len(addresses) + 1):
        stats, shots = arena.server.stats(client), arena.shots[client]
        late = f"{stats.late_inputs} of {stats.inputs} inputs were late"
        print(f"player {client}: {arena.hits[client]} of {shots} shots hit, and {late}")


def frames_of(view: View, server: Any) -> Iterator[Any]:
    """A client's frame: hear from the server, take the ticks, tell the server, then draw."""
    link = SlowLink()
    for frame in view.loop:
        for datagram, address in link.exchange():
            if address == server:
                view.client.receive(datagram)
        view.correct()
        for tick in frame.ticks():
            view.update(tick)
        for datagram in view.client.outgoing():
            link.send(datagram, server)
        yield frame


def be_a_bot(server: Any) -> None:
    view = View(Loop())
    for frame in frames_of(view, server):
        play_as_bot(view, frame.number)


def be_the_player(server: Any, bot_seconds: float | None) -> None:
    import pygame

    pygame.init()
    screen, font = pygame.display.set_mode((WIDTH, HEIGHT)), pygame.font.Font(None, 24)
    pygame.display.set_caption("Shooter: walk with W A S D, and click to shoot")
    view, going = View(Loop(present=pygame.display.flip)), (0, 0)
    for frame in frames_of(view, server):
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                view.loop.stop()
            elif event.type == pygame.MOUSEBUTTONDOWN:
                view.shoot(*event.pos)
        keys = pygame.key.get_pressed()
        wanted = keys[pygame.K_d] - keys[pygame.K_a], keys[pygame.K_s] - keys[pygame.K_w]
        if wanted != going:
            going = wanted
            view.loop.inputs.push(("walk", *going))
        if bot_seconds is not None:
            play_as_bot(view, frame.number + 50)
            if view.loop.time >= bot_seconds:
                view.loop.stop()
        screen.fill("gray10")
        for place in view.rivals().values():
            pygame.draw.circle(screen, "tomato", place, RADIUS)
        if view.me is not None:
            own, (aim, fired) = view.picture.at(frame.alpha), view.shot
            if view.loop.time - fired < 0.1:  # shown at once, long before the server has judged it
                pygame.draw.line(screen, "gold", own, aim, 2)
            pygame.draw.circle(screen, "skyblue", own, RADIUS)
        ping = f"ping {view.client.ping or 0:.3f} s" if view.client.connected else "no server"
        screen.blit(font.render(f"hits {view.score}    {ping}", True, "white"), (10, 10))


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    host = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    host.start()
    where = ours.recv()
    multiprocessing.Process(target=be_a_bot, args=(where,), daemon=True).start()
    be_the_player(where, float(sys.argv[2]) if sys.argv[1:2] == ["--bots"] else None)
    ours.send("stop")
    host.join()
