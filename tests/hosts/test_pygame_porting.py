import pytest

pygame = pytest.importorskip("pygame")

from evenframe import Loop, replay, script  # noqa: E402
from evenframe._codec.digest import digest  # noqa: E402
from evenframe._codec.values import Decoder, encode  # noqa: E402
from evenframe.hosts.pygame import Controls, draw_sprites  # noqa: E402
from evenframe.motion import Smooth  # noqa: E402
from evenframe.net import Session  # noqa: E402


@pytest.fixture(autouse=True)
def display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    pygame.display.set_mode((8, 8))
    yield
    pygame.quit()


def pressed(*scancodes):
    return pygame.key.ScancodeWrapper(tuple(code in scancodes for code in range(512)))


def test_events_and_pressed_keys_are_recordable_and_read_as_before():
    event = pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=(3, 4), button=1, window=None)
    again, keys = Decoder().decode(encode((event, pressed(pygame.KSCAN_LEFT, pygame.KSCAN_A))))
    assert again == event
    assert (keys[pygame.K_LEFT], keys[pygame.K_a], keys[pygame.K_b]) == (True, True, False)
    assert sum(keys) == 2
    assert Decoder().decode(encode(keys)) == keys
    assert digest([again, keys]) == digest([event, (pygame.K_a, pygame.K_LEFT)])


def test_an_event_that_carries_an_object_is_refused_by_its_field():
    with pytest.raises(TypeError, match=r"input\.who is of type object"):
        encode(pygame.event.Event(pygame.USEREVENT, who=object()))


def test_ticks_see_the_same_controls_in_a_replay_at_another_frame_rate(tmp_path, monkeypatch):
    def play(loop, frames, seconds):
        controls, seen = Controls(loop), []
        for down, events in frames:
            monkeypatch.setattr(pygame.key, "get_pressed", lambda down=down: pressed(*down))
            monkeypatch.setattr(pygame.mouse, "get_pos", lambda down=down: (len(down), 7))
            for _ in controls.ticks(loop.advance(seconds=seconds), events):
                keys = [event.key for event in controls.events]
                seen.append((controls.keys[pygame.K_LEFT], controls.mouse_pos, keys))
        return seen

    jump, live, again = pygame.event.Event(pygame.KEYDOWN, key=32), Loop(), Loop()
    with replay.record(live, tmp_path / "a.replay"):
        seen = play(live, [([pygame.KSCAN_LEFT], [jump]), ([], [])], 2 / 60)
    assert seen == [(True, (1, 7), [32]), (True, (1, 7), []), *[(False, (0, 7), [])] * 2]
    with replay.play(again, tmp_path / "a.replay"):
        assert play(again, [([pygame.KSCAN_A], [jump])] * 8, 1 / 120) == seen


def test_a_held_key_arrives_even_if_the_inputs_were_cleared(monkeypatch):
    monkeypatch.setattr(pygame.key, "get_pressed", lambda: pressed(pygame.KSCAN_A))
    loop = Loop()
    controls = Controls(loop)
    list(controls.ticks(loop.advance(seconds=0), []))
    loop.inputs.clear()
    for _ in range(2):
        list(controls.ticks(loop.advance(seconds=1 / 60), []))
    assert controls.keys[pygame.K_a]


class Dot(pygame.sprite.Sprite):
    def __init__(self, *groups):
        super().__init__(*groups)
        self.image, self.rect = pygame.Surface((3, 3)), pygame.Rect(10, 0, 3, 3)
        self.image.fill("white")


def drawn_x(group, loop, alpha, **options):
    surface = pygame.Surface((400, 3))
    draw_sprites(surface, group, loop, alpha, **options)
    return next(x for x in range(400) if surface.get_at((x, 0)).r)


@pytest.mark.parametrize(("fps", "step"), [(240, 1), (40, 6)])
def test_sprites_and_camera_are_drawn_between_ticks(fps, step):
    loop, group, camera, drawn = Loop(60), pygame.sprite.Group(), pygame.Rect(0, 0, 9, 9), []
    dot = Dot(group)
    for _ in range(12):
        frame = loop.advance(seconds=1 / fps)
        for _ in frame.ticks():
            dot.rect.x += 12
            camera.x += 8
        drawn.append(drawn_x(group, loop, frame.alpha, camera=camera))
    assert drawn[4:] == list(range(drawn[4], drawn[4] + 8 * step, step))


def test_a_new_list_in_each_frame_is_drawn_in_its_order_and_keeps_its_own_camera():
    loop, near, far, drawn = Loop(60), [Dot(), Dot()], Dot(), []
    near[0].image.fill("blue")
    for _ in range(12):
        frame = loop.advance(seconds=1 / 240)
        list(frame.ticks())
        surface = pygame.Surface((400, 6))
        draw_sprites(surface, sorted(near, key=near.index), loop, frame.alpha,
                     camera=(-8 * loop.tick_count, 0))  # fmt: skip
        draw_sprites(surface, (far,), loop, frame.alpha, camera=(-4 * loop.tick_count, -3))
        drawn.append([next(x for x in range(400) if surface.get_at((x, y)).r) for y in (0, 3)])
    (near_x, far_x), *later = drawn[4:]
    assert later == [[near_x + 2 * n, far_x + n] for n in range(1, 8)]


def test_a_jump_is_not_drawn_on_the_way_and_a_sprite_may_bring_its_own_smooth():
    loop, group = Loop(60), pygame.sprite.Group()
    dot = Dot(group)
    assert drawn_x(group, loop, 0) == 10
    for _ in loop.advance(seconds=1 / 60).ticks():
        dot.rect.x = 300
    assert drawn_x(group, loop, 0.5) == 300
    dot.smooth = Smooth((51, 1))
    assert drawn_x(group, loop, 0.5) == 50


@pytest.mark.parametrize("count", [1, 20])
def test_rects_and_vectors_have_the_checksums_of_their_tuples(count):
    for shapes in (
        [pygame.Rect(-n, n, 2**30, 0) for n in range(count)],
        [pygame.Vector2(-0.0, n / 3) for n in range(count)],
        [pygame.Vector3(n, float("nan"), 1) for n in range(count)],
    ):
        assert digest(shapes) == digest([tuple(shape) for shape in shapes])


def test_tasks_and_scripts_see_the_controls_of_their_own_tick(monkeypatch):
    loop, seen = Loop(), []
    controls = Controls(loop)

    def look(who):
        seen.append((who, [event.key for event in controls.events], controls.keys[pygame.K_a]))

    async def watch():
        while True:
            look("script")
            await script.wait()

    loop.schedule.every(lambda dt: look("task"))
    loop.schedule.start(watch)
    for key, down in ((1, [pygame.KSCAN_A]), (2, [])):
        monkeypatch.setattr(pygame.key, "get_pressed", lambda down=down: pressed(*down))
        events = [pygame.event.Event(pygame.KEYDOWN, key=key)]
        for _ in controls.ticks(loop.advance(seconds=1 / 60), events):
            look("game")
        assert seen == [(who, [key], bool(down)) for who in ("task", "script", "game")]
        seen.clear()


def test_a_smooth_tuple_is_a_colour_that_pygame_can_draw():
    tint, surface = Smooth((0, 0, 0)), pygame.Surface((1, 1))
    tint.move_to((255, 0, 0))
    surface.fill(tint.at(0.5))
    assert surface.get_at((0, 0))[:3] == (127, 0, 0)


def key_event(kind, key=pygame.K_RIGHT):
    return pygame.event.Event(kind, key=key)


def test_a_pushed_event_holds_its_key_and_one_from_the_queue_does_not():
    loop, seen = Loop(), []
    controls = Controls(loop)
    for pushed in ([pygame.KEYDOWN], [], [pygame.KEYUP]):
        for kind in pushed:
            loop.inputs.push(key_event(kind))
        queued = key_event(pygame.KEYDOWN, pygame.K_a)
        for _ in controls.ticks(loop.advance(seconds=1 / 60), [queued]):
            seen.append((controls.keys[pygame.K_RIGHT], controls.keys[pygame.K_a]))
            assert controls.events[-1] == queued
    assert seen == [(True, False), (True, False), (False, False)]


def test_a_pushed_event_holds_no_key_in_an_older_recording():
    loop = Loop(mode="unpaced")
    with replay.record(loop, None) as recording:
        loop.inputs.push(key_event(pygame.KEYDOWN))
        loop.run(ticks=1)
    for version, is_held in ((b"\3", True), (b"\2", False)):
        controls = Controls(loop := Loop(mode="unpaced"))
        with replay.play(loop, recording.clip()[:8] + version + recording.clip()[9:]):
            loop.run(controls.read)
        assert controls.keys[pygame.K_RIGHT] == is_held


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_click_on_a_button_of_pygame_gui_is_recorded():
    gui = pytest.importorskip("pygame_gui")

    def play(loop, clicks):
        controls, pressed = Controls(loop), []
        for kind in [*clicks, None, None]:
            if kind is not None:
                pygame.event.post(pygame.event.Event(kind, pos=(4, 4), button=1))
            for event in (events := pygame.event.get()):
                manager.process_events(event)
            for tick in controls.ticks(loop.advance(seconds=1 / 60), events):
                events = [one for one in controls.events if one.type == gui.UI_BUTTON_PRESSED]
                pressed += [(tick.number, one.ui_object_id) for one in events]
            manager.update(1 / 60)
        return pressed

    pygame.font.init()
    manager, live, again = gui.UIManager((200, 200)), Loop(), Loop()
    gui.elements.UIButton(pygame.Rect(0, 0, 200, 200), "OK", manager, object_id="#ok")
    with replay.record(live, None) as recording:
        assert play(live, [pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP]) == [(3, "#ok")]
    with replay.play(again, recording.clip()):
        assert play(again, [None, None]) == [(3, "#ok")]


@pytest.mark.parametrize("reads", ["keys", "events", "mouse_pos"])
def test_peers_get_only_what_a_tick_reads(reads, monkeypatch):
    loops, got = [Loop(), Loop()], []
    sessions = [Session(loop, players=2, local=n, window=0) for n, loop in enumerate(loops)]
    controls = [Controls(loop, player=n) for n, loop in enumerate(loops)]
    events = [
        pygame.event.Event(pygame.DROPFILE, file="/home/me/secret"),
        pygame.event.Event(pygame.WINDOWMOVED, x=1, y=2),
        pygame.event.Event(pygame.TEXTINPUT, text="a"),
    ]
    for frame in range(40):
        monkeypatch.setattr(pygame.mouse, "get_pos", lambda frame=frame: (frame, 0))
        for n, loop in enumerate(loops):
            for tick in controls[n].ticks(loop.advance(seconds=1 / 60), events):
                getattr(controls[n], reads)
                got += tick.player_inputs[1 - n] if tick.number > 20 else ()
            for to, data in sessions[n].outgoing():
                assert b"secret" not in data
                sessions[to].receive(n, data)
    kinds = {getattr(value, "type", "held") for value in got}
    assert kinds == {"keys": set(), "events": {pygame.TEXTINPUT}, "mouse_pos": {"held"}}[reads]
