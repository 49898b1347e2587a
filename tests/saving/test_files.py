"""A file is written whole or not at all, and a bad one is refused before anything changes."""

import errno
import gc
import os
import subprocess
import sys
import threading
import weakref
import zlib
from functools import partial
from os import system
from pathlib import Path

import numpy as np
import pytest

from evenframe import Loop, saving, script
from evenframe.saving import SaveError, _info
from evenframe.saving import _file as file
from evenframe.saving.graph import guards
from evenframe.saving.graph.batch import Batch
from evenframe.saving.kinds import callables, containers
from evenframe.saving.libraries import numpy as arrays
from evenframe.testing import FakeClock


class Thing:
    run = staticmethod(system)
    tool = subprocess.Popen

    def ring(self, dt):
        pass

    def method(self):
        pass


class Tool(subprocess.Popen):
    pass


def harmless():
    pass


def assert_refused(path, words, **options):
    """The load raises, and the loop goes on as if nothing had been tried."""
    loop, log = Loop(tick_rate=10, mode="unpaced", seed=1), []
    loop.schedule.group("g").once(log.append, ticks=3)
    loop.run(ticks=1)
    modules = set(sys.modules)
    with pytest.raises(SaveError, match=words) as caught:
        saving.load(loop, path, **options)
    assert str(caught.value).startswith(f"{path} cannot be loaded: ")
    assert not [name for name in set(sys.modules) - modules if not name.startswith("evenframe")]
    loop.run(ticks=2)
    assert (log, loop.tick_count, loop.seed) == ([0.3], 3, 1)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data[:5], "cut short"),
        (lambda data: data[:25], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "too long"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum is wrong"),
        (lambda data: data.replace(b"\r\n", b"\n"), "copied as text"),
        (lambda data: b"\x80\x04cos\nsystem\n.", "not a saved game"),
        (lambda data: data[:17] + b"\3" + data[18:], "format 3, and this evenframe reads up to 2"),
        (lambda data: data[:27] + b"\xff" * 8 + data[35:], "would take over 1,610,612,736 bytes"),
    ],
)
def test_a_bad_file_is_refused_in_plain_words(path, spoil, words):
    saving.save(Loop(), [1], path)
    path.write_bytes(spoil(path.read_bytes()))
    assert_refused(path, words)


def test_a_game_beyond_the_limit_is_neither_saved_nor_loaded(path):
    world = [None] * 100_000
    with pytest.raises(SaveError, match="cannot be saved: it would take over 1,000,000 bytes"):
        saving.save(Loop(), world, path, max_bytes=10**6)
    assert not path.exists()
    saving.save(Loop(), world, path)
    assert_refused(path, "pass a higher max_bytes=", max_bytes=10**6)


class Counted:
    read = 0

    def __getstate__(self):
        Counted.read = None


def test_far_too_many_objects_are_refused_before_they_are_read(path):
    with pytest.raises(SaveError, match="too much memory to load: raise max_bytes="):
        saving.save(Loop(), [Counted() for _ in range(10_000)], path, max_bytes=10**6)
    assert Counted.read == 0


@saving.resumable
async def walk(entity):
    await script.wait(seconds=9)


@saving.resumable
async def patrol(entity):
    for _ in range(5):
        await walk(entity)


@pytest.mark.slow
def test_a_hundredth_of_the_default_limit_holds_1000_scripted_entities(path):
    loop, world = Loop(mode="unpaced"), [Thing() for _ in range(1000)]
    for number, entity in enumerate(world):
        entity.x, entity.y, entity.hp = number, 0.5 * number, 10
        entity.timer = loop.schedule.once(entity.ring, seconds=50)
        entity.script = loop.schedule.start(patrol, entity)
    loop.run(ticks=1)
    saving.save(loop, world, path, max_bytes=file.LIMIT // 100)
    assert len(saving.load(loop, path, max_bytes=file.LIMIT // 100)) == 1000


def test_a_full_disk_leaves_the_earlier_save(path, monkeypatch):
    saving.save(Loop(), "earlier", path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        saving.save(Loop(), "later", path)
    assert saving.load(Loop(), path) == "earlier"
    assert list(path.parent.iterdir()) == [path]


OUTSIDE = [
    ("os", "system"), ("builtins", "eval"), ("builtins", "type"), ("subprocess", "Popen"),
    ("antigravity", "fly"), ("numpy", "ndarray"), ("evenframe", "Loop"), ("math", "factorial"),
    ("evenframe._files", "write_whole"), ("pytest", "main"), (__name__, "system"),
    (__name__, "Path"), (__name__, "os.system"), (__name__, "subprocess.Popen"),
    (__name__, "Thing.run"), (__name__, "Thing.tool"), (__name__, "Tool"),
    (__name__, "harmless.__globals__"), (__name__, "Thing.__class__"), (__name__, "partial"),
]  # fmt: skip


@pytest.mark.parametrize("name", OUTSIDE, ids=lambda name: name[1])
@pytest.mark.parametrize(
    "sort",
    ["function", *(pytest.param(sort, marks=pytest.mark.slow) for sort in ("class", "object"))],
)
def test_a_file_that_names_outside_code_is_refused(path, monkeypatch, name, sort):
    with monkeypatch.context() as forging:
        forging.setattr(callables.NAMED_FUNCTION, "name_of", lambda *_: name, raising=False)
        forging.setattr(callables.CLASS, "name_of", lambda *_: name, raising=False)
        forging.setattr(file, "class_name", lambda cls: name)
        saving.save(Loop(), {"function": harmless, "class": Thing, "object": Thing()}[sort], path)
    assert_refused(path, "not the game's own code|is gone")
    if name[0] != __name__:
        assert_refused(path, "not the game's own code", on_missing=print)


@pytest.mark.parametrize(
    ("holder", "name"),
    [
        (Thing(), "run"), (Thing(), "tool"), (Thing(), "__setattr__"), (Thing, "__subclasses__"),
        (np.zeros(1), "tofile"), (Path("a"), "unlink"), ("{0}", "format"), ([], "__reduce_ex__"),
        (harmless, "__getattribute__"), (Loop, "__setattr__"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_file_cannot_bind_a_method_of_outside_code(path, monkeypatch, holder, name):
    loop = Loop()
    with monkeypatch.context() as forging:
        forging.setattr(callables.Methods, "_name_of", lambda *_: name)
        bound = Thing.method.__get__(loop if holder is Loop else holder)
        saving.save(loop, bound, path)
    assert_refused(path, "not the game's own code|is gone")


def test_a_file_cannot_turn_bytes_into_pointers(path, monkeypatch):
    with monkeypatch.context() as forging:
        forging.setattr(arrays, "_write_type", lambda dtype: '"|O"')
        saving.save(Loop(), np.ones(1, "i8"), path)
    assert_refused(path, "holds objects")


def test_a_view_cannot_reach_outside_its_array(path):
    base = np.zeros(4)
    view = base[:2]
    with pytest.MonkeyPatch.context() as forging:
        forging.setattr(arrays.VIEW, "_read", lambda _: (base, '"<f8"', "5", str(2**62), 0, True))
        saving.save(Loop(), view, path)
    assert_refused(path, "reaches outside its array")


def doubled(depth):
    key = ()
    for _ in range(depth):
        key = (key, key)
    return key


def nested(depth, wrap):
    inner = harmless
    for _ in range(depth):
        inner = wrap(inner)
    return inner


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (lambda: [doubled(60)], "too long to hash"),
        (lambda: [nested(300, lambda inner: (inner,))], "nests over 200 deep"),
        (lambda: [n * sys.hash_info.modulus for n in range(1000)], "too long to hash"),
    ],
)
def test_keys_that_would_hang_or_crash_python_are_refused(path, monkeypatch, keys, words):
    monkeypatch.setattr(guards, "_WORK", 10_000)
    with monkeypatch.context() as forging:
        kind, items = containers.BASES[set], keys()
        batch = Batch(kind, set, [set()], {"items": items}, [len(items)])
        forging.setattr(kind, "read", lambda *_: [batch])
        saving.save(Loop(), batch.objects[0], path)
    assert_refused(path, words)


def test_a_chain_that_python_would_free_by_recursion_is_refused(path, monkeypatch):
    with pytest.raises(SaveError, match="over 200 deep"):
        saving.save(Loop(), nested(300, slice), path)
    with monkeypatch.context() as forging:
        forging.setattr(guards, "DEEPEST", 400)
        saving.save(Loop(), nested(300, slice), path)
    assert_refused(path, "over 200 deep")


def test_a_small_file_cannot_ask_for_much_memory(path):
    index = b'{"batches":[{"kind":"list","rows":1000000000,"columns":["items"]}],"names":[]}'
    body = len(index).to_bytes(4, "little") + index
    packed = zlib.compress(body)
    front = (
        file.MAGIC + b"\1\0" + len(packed).to_bytes(8, "little") + len(body).to_bytes(8, "little")
    )
    path.write_bytes(front + zlib.crc32(front + packed).to_bytes(4, "little") + packed)
    assert_refused(path, "would take over")


@pytest.mark.slow
def test_equal_arrays_count_each_although_the_file_holds_them_once(path):
    world = [np.zeros(10_000) for _ in range(100)]
    with pytest.raises(SaveError, match="would take over"):
        saving.save(Loop(), world, path, max_bytes=5 * 10**6)
    saving.save(Loop(), world, path)
    assert_refused(path, "would take over", max_bytes=5 * 10**6)


class Sharing:
    state = dict.fromkeys(map(str, range(200)))

    def __getstate__(self):
        return self.state


def test_a_file_cannot_have_one_state_copied_without_end(path, monkeypatch):
    monkeypatch.setattr(guards, "_WORK", 1000)
    saving.save(Loop(), [Sharing() for _ in range(200)], path)
    assert_refused(path, "made from the same data")


def test_assets_are_named_and_not_saved(path):
    def assets():
        return {"lock": threading.Lock(), "walk": {"left": [threading.Lock()]}, "map": [[1, 2]]}

    old, new = assets() | {"unused": threading.Lock()}, assets()
    saving.save(Loop(), [old["lock"], old["walk"]["left"][0], old["map"]], path, assets=old)
    lock, frame, tiles = saving.load(Loop(), path, assets=new)
    assert lock is new["lock"] and frame is new["walk"]["left"][0] and tiles is new["map"]
    assert_refused(path, r"needs the asset 'walk'\['left'\]\[0\]", assets=new | {"walk": {}})


GAME = {
    "game/main.py": """
        import sys
        sys.path += ["game/.venv/lib/site-packages", "game/vendor", "elsewhere"]
        import installed, vendored, outside, units.orc
        from evenframe import Loop, saving, script

        for module in (units.orc, installed, vendored, outside):
            try:
                saving.save(Loop(), module.Unit(), "one.save")
                print(type(saving.load(Loop(), "one.save")).__module__)
            except saving.SaveError as error:
                print("refused", f"saving.allow({module.__name__!r})" in str(error))
        saving.allow(outside)
        saving.save(Loop(), outside.Unit(), "one.save")
        print(type(saving.load(Loop(), "one.save")).__module__)
    """,
    "game/vendor/vendored-1.0.dist-info/METADATA": "",
    **dict.fromkeys(
        [
            "game/units/orc.py",
            "game/.venv/lib/site-packages/installed.py",
            "game/vendor/vendored.py",
            "elsewhere/outside.py",
        ],
        "class Unit: pass",
    ),
}


@pytest.mark.slow
def test_the_game_is_the_main_scripts_folder_without_what_is_installed_there(run_game):
    assert run_game(GAME) == ["units.orc", *["refused True"] * 3, "outside"]


# Metadata


@pytest.mark.parametrize("save", [saving.save, saving.autosave])
def test_info_gives_the_metadata_and_the_time_without_the_game(path, save):
    loop, lock = Loop(tick_rate=10, mode="unpaced"), threading.Lock()
    loop.run(ticks=25)
    metadata = {"level": "Höhle", "version": (1, 2), "picture": b"\0"}
    save(loop, [lock], path, metadata=metadata, assets={"lock": lock})
    wanted = saving.SaveInfo(metadata.copy(), 25, 2.5)
    metadata.clear()
    assert saving.info(path) == wanted


def test_info_reads_format_1():
    old = Path(__file__).parents[1] / "promises" / "save_1" / "game.save"
    assert saving.info(old) == saving.SaveInfo(None, 6, 0.6)


def test_metadata_that_cannot_be_saved_or_read_is_refused(path):
    with pytest.raises(SaveError, match=r"metadata\['lock'\]"):
        saving.save(Loop(), 1, path, metadata={"lock": threading.Lock()})
    saving.save(Loop(), 1, path)
    data = path.read_bytes()
    path.write_bytes(data[:50] + bytes([data[50] ^ 1]) + data[51:])
    with pytest.raises(SaveError, match="cannot be read: it is damaged"):
        saving.info(path)
    assert_refused(path, "it is damaged")


ran = []


@saving.resumable
def cleaning_up():
    try:
        yield
    finally:
        ran.append("finally")


class Watched:
    def on_death(self, ref):
        ran.append("callback")


def test_info_runs_no_callback_and_no_finally_for_a_strangers_metadata(path, monkeypatch):
    running, watched = cleaning_up(), Watched()
    next(running)
    for metadata in (running, weakref.ref(watched, Watched().on_death)):
        with pytest.raises(SaveError, match="metadata holds a generator, a script or a weak"):
            saving.save(Loop(), None, path, metadata=metadata)
        with monkeypatch.context() as forger:
            forger.setattr(_info, "_check_inert", id)
            saving.save(Loop(), None, path, metadata=metadata)
        with pytest.raises(SaveError, match="metadata holds"):
            saving.info(path)
        gc.collect()
        assert ran == []


# Autosave


def run_frames(loop, job):
    for frame in loop:
        for _ in frame.ticks():
            pass
        if job.done:
            loop.stop()


def test_an_autosave_holds_the_moment_of_the_call(path):
    loop, world = Loop(clock=FakeClock()), {"ticks": [], "field": np.zeros(2)}
    loop.schedule.every(world["ticks"].append)
    job = saving.autosave(loop, world, path)
    world["field"] += 1
    world["ticks"].append("later")
    assert not path.exists()
    run_frames(loop, job)
    assert (job.state, path.exists()) == ("done", True)
    again = saving.load(loop, path)
    assert (again["ticks"], again["field"].tolist(), loop.tick_count) == ([], [0, 0], 0)


def test_an_autosave_is_promised_time_in_a_game_that_has_no_slack(path):
    clock = FakeClock()
    loop, jobs = Loop(clock=clock), []
    loop.frame_schedule.every(lambda dt: clock.advance(seconds=0.02))  # the drawing
    for number in range(2):
        jobs.append(saving.autosave(loop, number, path))
        run_frames(loop, jobs[-1])
    [group] = loop.frame_jobs._groups
    assert (group.floor, [job.state for job in jobs]) == (0.002, ["done", "done"])


def test_an_older_autosave_never_replaces_a_newer_file(path):
    loop = Loop(clock=FakeClock())
    jobs = [saving.autosave(loop, number, path) for number in range(3)]
    assert saving.load(loop, path) == 2
    jobs.append(saving.autosave(loop, 3, path))
    saving.save(loop, 4, path)
    for job in jobs:
        run_frames(loop, job)
    assert saving.load(loop, path) == 4


@pytest.mark.parametrize("frames", range(0, 60, 6))
def test_a_cancelled_autosave_writes_nothing_more(path, frames):
    loop = Loop(mode="unpaced", clock=FakeClock())
    loop.frame_jobs.ceiling = 1e-6
    job = saving.autosave(loop, [1], path)
    for _ in range(frames):
        loop.run(ticks=1)
    job.cancel()
    path.unlink(missing_ok=True)
    loop.run(ticks=3)
    with pytest.raises(FileNotFoundError):
        saving.load(loop, path)


def test_an_autosave_that_cannot_be_written_raises(path):
    loop = Loop(clock=FakeClock())
    with pytest.raises(FileNotFoundError):
        saving.autosave(loop, 1, path / "no such folder")
    job = saving.autosave(loop, 1, path)
    path.mkdir()
    with pytest.raises(IsADirectoryError):
        run_frames(loop, job)


@pytest.mark.slow
def test_an_autosave_is_finished_when_the_program_ends(run_game, tmp_path):
    main = (
        "from evenframe import Loop, saving, script; saving.autosave(Loop(), 'kept', 'auto.save')"
    )
    run_game({"game/main.py": main})
    assert saving.load(Loop(), tmp_path / "auto.save") == "kept"


def test_wrong_arguments_are_explained(path):
    loop = Loop()
    for call, words in [
        (partial(saving.save, {}, loop, path), "takes the loop first"),
        (partial(saving.save, loop, path, {}), r"write save\(loop, world, "),
        (partial(saving.save, loop, loop, path), "cannot be the loop itself"),
        (partial(saving.save, loop, {}, path, assets=[1]), "a dict whose keys are names"),
        (partial(saving.load, loop, path, on_missing=True), "on_missing must be a function"),
        (partial(saving.load, loop, path, renamed={"Guard": Thing}), "full old names"),
        (partial(saving.allow, 1), "a module or its name"),
    ]:
        with pytest.raises(TypeError, match=words):
            call()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_spoilt_file_loads_or_is_refused_within_caps_on_memory_and_time(long):
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), "0", "5000" if long else "120"]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    ended = subprocess.run(command, capture_output=True, text=True, env=one_thread)
    assert ended.returncode == 0, ended.stderr
    assert min(map(int, ended.stdout.splitlines()[-1].split())) > 10
