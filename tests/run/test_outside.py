"""Each way in which the outside reaches a game is played as it was recorded."""

import re

import pytest

pytestmark = pytest.mark.slow


def test_every_clock_and_calendar_repeats_in_another_time_zone(game):
    lines = game.write("""
        import datetime as dt, logging, pickle, time, asyncio
        from time import perf_counter, sleep, time as now
        from pygame.time import get_ticks
        class Holder:
            read = time.monotonic
        for _ in range(3):
            print(clock.tick(200), clock.get_time(), clock.get_rawtime(), clock.get_fps())
            print(now(), time.time_ns(), Holder().read(), time.process_time(), get_ticks())
            print(pygame.time.wait(2), pygame.time.delay(2), sleep(0.002), perf_counter())
        print(dt.datetime.now(), dt.datetime.now(dt.UTC), dt.date.today(), dt.datetime.today())
        print(time.localtime(), time.gmtime(), time.ctime(), time.strftime("%c %Z"))
        print(dt.datetime.fromtimestamp(1e9), dt.date.fromtimestamp(1e9 + 75_000))
        print(dt.datetime.now().timestamp(), dt.datetime.now(tz=dt.UTC).timestamp())
        print(dt.datetime.fromtimestamp(1e9 + 0.5).timestamp() == 1e9 + 0.5 or 1 / 0)
        logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))
        asyncio.run(asyncio.sleep(0.005))
        end, spins = perf_counter() + 0.005, 0
        while perf_counter() < end:
            spins += 1
        print(spins, repr(pickle.loads(pickle.dumps(dt.datetime.now())))[:18])
        print(all(now() < now() for _ in range(1000)))
    """).repeats(TZ="XXX-11")
    assert lines[-2].endswith(" datetime.datetime(")
    assert lines[-1] == "True"


def test_every_unseeded_generator_repeats_and_differs_between_recordings(game):
    lines = game.write("""
        import os, random, secrets, uuid
        import numpy as np
        from random import randint, seed
        print(randint(0, 10**12))
        seed()
        print(random.random())
        print(random.Random().random())
        print(random.Random().random())
        print(random.SystemRandom().random())
        print(secrets.token_hex(), uuid.uuid4(), os.urandom(4))
        print(np.random.rand())
        np.random.seed()
        print(np.random.rand())
        print(np.random.default_rng().random())
        print(np.random.RandomState().rand())
        print(np.random.Generator(np.random.Philox()).random())
        clock.tick()
        print(random.Random(1).random())
    """).repeats()
    other = game.run("--record", "../other.replay", "game.py").stdout.splitlines()
    assert len({*lines, *other}) == 2 * len(lines) - 1
    assert lines[-1] == "0.13436424411240122"


def test_sets_keep_their_order_and_classes_their_own_hashes(game):
    lines = game.write("""
        import copy, dataclasses, enum, os, typing
        ballast = [[0] * 9 for _ in range(int(os.environ.get("BALLAST", 0)))]
        del ballast[::3]
        class Plain:
            pass
        class Slotted:
            __slots__ = ("n",)
        @dataclasses.dataclass(eq=False)
        class Unit:
            n: int = 0
        for kind in Plain, Slotted, Unit, pygame.sprite.Sprite:
            things = [kind() for _ in range(3000)]
            for n, thing in enumerate(things):
                thing.n = n
            print([thing.n for thing in set(things)][:40])
        print(list({"ant", "bee", "cat", "dog", "eel", "fox"}))
        @dataclasses.dataclass(frozen=True)
        class Cell(Plain):
            x: int
        @dataclasses.dataclass
        class Changing:
            x: int
        class Pair(Plain, tuple):
            pass
        class Shape(typing.Protocol):
            pass
        plain = Plain()
        print(hash(Cell(1)) == hash((1,)), Changing.__hash__, hash(Pair((1, 2))) == hash((1, 2)),
              len({plain, copy.copy(plain), plain}), vars(plain))
    """).repeats(BALLAST="777")
    assert lines[-1] == "True None True 2 {}"


_EVENTS = """
    from pygame.event import Event, get, peek, poll, post, wait
    A, B, C = (pygame.event.custom_type() for _ in range(3))
    payload = object()
    pygame.event.clear()
    for kind in A, B, A, C, B:
        post(Event(kind, thing=payload))
    print(peek(C), peek([pygame.QUIT]), bool(peek()), type(peek()).__name__)
    print([e.type - A for e in get([B, C])], [e.thing is payload for e in get(exclude=B)])
    print(poll().type, wait(5).type)
    post(Event(A))
    pygame.event.set_blocked(A)
    print(post(Event(A)), get(A))
    pygame.time.set_timer(Event(B, thing=payload, n=1), 3, loops=2)
    print([(e.type - A, e.thing is payload, e.n) for e in (wait(), wait())])
"""


def test_the_event_queue_behaves_as_pygames_own(game):
    assert game.write(_EVENTS).repeats() == game.plain("game.py").stdout.splitlines()


def test_timer_events_come_on_the_same_frames_in_loops_of_every_shape(game):
    game.write("""
        pygame.time.set_timer(pygame.USEREVENT, 4)
        def scene(step):
            rounds = 0
            while not pygame.event.get(pygame.USEREVENT):
                rounds += 1
                screen.fill(rounds % 256)
                step()
            print(rounds)
        for _ in range(2):
            scene(lambda: clock.tick(900))
            scene(pygame.display.flip)
            scene(lambda: None)
            scene(lambda: pygame.time.wait(1))
            scene(lambda: scene(lambda: pygame.time.Clock().tick(900)) if clock.tick() < 0 else 0)
    """).repeats()


def test_the_mixer_is_busy_for_as_long_as_it_was(game):
    lines = game.write("""
        import wave
        with wave.open("tune.wav", "w") as file:
            file.setparams((1, 2, 22050, 0, "NONE", ""))
            file.writeframes(bytes(2000))
        sound = pygame.mixer.Sound(buffer=bytes(8000))
        pygame.mixer.set_num_channels(1)
        channel = sound.play()
        print(isinstance(channel, pygame.mixer.Channel))
        with open("tune.wav", "rb") as tune:
            pygame.mixer.music.load(tune)
            pygame.mixer.music.play()
            while channel.get_busy() or pygame.mixer.music.get_busy():
                print(pygame.mixer.get_busy(), sound.get_num_channels())
                print(pygame.mixer.music.get_pos())
                print(channel.get_sound() is sound, pygame.mixer.find_channel() is None)
                clock.tick(100)
            print(sound.play() is None)
            pygame.quit()
    """).repeats(SDL_AUDIODRIVER="none")
    assert (lines[0], lines[-1]) == ("True", "False")


def test_a_joystick_need_not_be_plugged_in_for_the_replay(game):
    """SDL's virtual joystick is a real one to pygame."""
    lines = game.write("""
        import ctypes, os, sys
        from pygame._sdl2 import controller
        if sys.platform != "linux":
            print("skip")
            sys.exit()
        plugged = "UNPLUGGED" not in os.environ
        if plugged:
            with open("/proc/self/maps") as maps:
                sdl = ctypes.CDLL(next(line.split()[-1] for line in maps if "libSDL2-2" in line))
            sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
            index = sdl.SDL_JoystickAttachVirtual(1, 6, 15, 1)
            device = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
            sdl.SDL_SetHint(b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"1")
        controller.init()
        stick, pad = pygame.joystick.Joystick(0), controller.Controller(0)
        if getattr(pygame, "IS_CE", False):
            try:
                controller.Controller(device_index=1)
                raise AssertionError("there is no second one")
            except pygame.error:
                pass
        for value in 0, 16384:
            if plugged:
                sdl.SDL_JoystickSetVirtualAxis(device, 1, value)
                sdl.SDL_JoystickSetVirtualButton(device, 2, value > 0)
            clock.tick()
            print([event for event in pygame.event.get() if "Joy" in str(event)])
        print(pygame.joystick.get_count(), stick.get_axis(1), stick.get_button(2), stick.get_hat(0),
              pad.get_axis(1), isinstance(stick, pygame.joystick.JoystickType))
        try:
            pygame.joystick.Joystick(5)
        except pygame.error as error:
            print(error)
    """).repeats(UNPLUGGED="1")
    if lines == ["skip"]:
        pytest.skip("finds SDL by Linux's list of libraries")
    assert "JoyButtonDown" in lines[1]
    assert lines[2] == "1 0.5 1 (0, 0) 16384 True"


def test_the_terminal_the_display_and_the_getters_repeat(game):
    lines = game.write("""
        print(input("Name? "))
        info = pygame.display.Info()
        print(info.current_w, pygame.display.get_desktop_sizes(), pygame.display.get_driver())
        print(pygame.display.set_mode((0, 0), pygame.FULLSCREEN).get_size())
        keys = pygame.key.get_pressed()
        print(type(keys).__name__, keys[pygame.K_LEFT], len(keys), pygame.mouse.get_pressed(5))
    """).repeats(typed="Mina\n")
    assert lines[0] == "Name? Mina"
    assert lines[-1] == f"ScancodeWrapper False 512 {(False,) * 5}"


def test_what_stands_in_for_a_function_is_copied_and_pickled_as_that_is(game):
    game.write("""
        import copy, pickle, time
        class Holder:
            read = time.time
        for function in pygame.time.get_ticks, Holder().read, pygame.event.get:
            print(copy.deepcopy(function) is pickle.loads(pickle.dumps(function)) is function)
    """)
    assert game.repeats() == ["True"] * 3


def test_a_loading_thread_is_waited_for_and_every_hazard_is_listed_once(game):
    game.write("""
        import socket, subprocess, sys, threading, time
        pygame.font.SysFont("none", 9)
        done = []
        loader = threading.Thread(target=lambda: done.append(time.sleep(0.02)), daemon=True)
        loader.start()
        print(len(done))
        clock.tick()
        for _ in range(2):
            later = threading.Thread(target=lambda: done.append(time.sleep(0.02)))
            later.start()
            while later.is_alive():
                print(clock.tick(200))
        threading.Thread().start()
        print(len(done))
        subprocess.run([sys.executable, "-S", "-c", ""])
        subprocess.run([sys.executable, "-S", "-c", ""])
        with socket.socket() as own:
            own.bind(("127.0.0.1", 0))
    """)
    live = game.record()
    assert re.findall(r"(warning: )?the game (.*) \(game.py, line (\d+)\)", live.stderr) == [
        ("", "starts a thread", "10"),
        ("warning: ", "starts a thread", "15"),
        ("warning: ", "starts a thread", "18"),
        ("warning: ", "starts another process", "20"),
        ("warning: ", "starts another process", "21"),
        ("warning: ", "uses a socket", "23"),
    ]
    assert live.stdout.startswith("1\n")
    assert game.play().stdout == live.stdout


def test_a_thread_may_load_for_long_but_a_paced_worker_is_not_waited_for(game):
    live = game.write("""
        import threading, time
        def work(seconds):
            end = time.perf_counter() + seconds
            while time.perf_counter() < end:
                pass
        def serve():
            while True:
                work(0.01)
                time.sleep(0.001)
        loader = threading.Thread(target=work, args=(3.2,))
        loader.start()
        print(loader.is_alive())
        threading.Thread(target=serve, daemon=True).start()
    """).record()
    assert (live.returncode, live.stdout) == (0, "False\n")
