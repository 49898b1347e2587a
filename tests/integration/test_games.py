"""Connect Four and the headless server play by themselves, and obey a person's input."""

import os
import re
import runpy
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pygame

from evenframe import Budget, Loop
from evenframe.testing import FakeClock

EXAMPLES = Path(__file__).parents[2] / "examples"
GAMES = {path.stem: path for path in EXAMPLES.glob("*/*.py")}
ENV = {**os.environ, "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


def command(name, *words):
    return [sys.executable, "-W", "error::RuntimeWarning", GAMES[name], *words]


def run(name, *words):
    ended = subprocess.run(
        command(name, *words), env=ENV, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout + ended.stderr


def load(name):
    return runpy.run_path(str(GAMES[name]))


def play_by_hand(monkeypatch, name, events, *arguments):
    """Run a game on the fake clock, with events by frame number, and close it after the last."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(sys, "argv", [name])
    main = load(name)["main"]
    queue = (events.get(frame, []) for frame in range(1, max(events) + 1))
    monkeypatch.setattr(pygame.event, "get", lambda: next(queue, [pygame.Event(pygame.QUIT)]))
    main.__globals__["PygameLoop"] = lambda **options: Loop(**{**options, "clock": FakeClock()})
    main(*arguments)


def test_connect_four_plays_on_the_real_clock():
    assert run("connect_four", "0", "6").count("computer plays") == 2


def test_connect_four_beats_a_poor_player_within_its_time_limit(monkeypatch, capsys):
    class Costly(FakeClock):
        """Gives each step the same cost, so that the search is as deep on every machine."""

        def now_ns(self):
            self.advance(seconds=0.0002)
            return super().now_ns()

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    main = load("connect_four")["main"]
    main.__globals__["SystemClock"] = lambda **options: Costly()
    main([0, 0, 6, 6, 0, 1, 1, 6, 6])
    output = capsys.readouterr().out
    times = [float(seconds) for seconds in re.findall(r"after ([\d.]+) s", output)]
    assert "computer won" in output
    assert max(times) == 1  # game seconds, so exact
    assert times[-1] < 1  # a certain win is played at once


def test_connect_four_blocks_three_in_a_row():
    budget = Budget()
    job = budget.spawn(load("connect_four")["think"], 0b11 << 21, 0b111)
    budget.spend(steps=500)
    assert not job.done
    assert job.best[0] == 0


def test_connect_four_takes_clicks_and_draws_only_what_changed(monkeypatch, capsys):
    click = [pygame.Event(pygame.MOUSEBUTTONDOWN, pos=(100, 100), button=pygame.BUTTON_LEFT)]
    play_by_hand(monkeypatch, "connect_four", {5: click, 10: click, 99: []}, [])
    output = capsys.readouterr().out
    assert output.count("computer plays") == 1  # the second click was out of turn
    assert "drew 5 of 100 frames" in output  # the first, two clicks, the answer, and closing


def test_the_server_obeys_its_script_and_refuses_nonsense():
    output = run("headless_server", "spawn 500", "spawn 999999", "storm nan", "dance", "stop")
    assert "'spawn 500': the herd is now 20500" in output
    assert output.count("refused") == 2
    assert "'dance': commands:" in output
    assert re.search(r"stopped at tick \d+: herd 20500, storms 0", output)


def test_every_animal_of_the_herd_moves_by_its_velocity():
    loop = Loop(tick_rate=20, mode="unpaced", seed=1)
    world = load("headless_server")["World"](loop)
    world.place[:], world.velocity[:] = 0, (20, 0)
    loop.run(lambda tick: tick.number == 20 and loop.stop())
    assert set(world.place[:20_000, 0].round(6)) == {17, 18, 19, 20}  # by when each last ran
    assert not world.place[20_000:].any()


def test_the_server_answers_a_client_keeps_its_timers_and_ends_cleanly_on_ctrl_c():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("headless_server"), **pipes) as server:
        try:
            port = int(server.stdout.readline().split()[-1])
            with socket.create_connection(("127.0.0.1", port), 30) as link, link.makefile() as said:
                link.sendall(b"storm 0.5\r\n")
                began = int(said.readline().split()[-1])
                ended = next(line for line in server.stdout if "storm ended" in line)
                assert int(ended.split()[-1]) == began + 10
                server.send_signal(signal.SIGINT)  # with the client still connected
                output, errors = server.communicate(timeout=30)
        finally:
            server.kill()
    assert (server.returncode, errors) == (0, "")
    assert "stopped at tick" in output
