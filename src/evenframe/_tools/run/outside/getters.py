"""Keyboard, mouse, joysticks, touch, clipboard and terminal: whatever is read by a plain call."""

import builtins
import functools
import itertools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from evenframe._tools.run.patching import Function, is_game, replace, when_imported
from evenframe._tools.run.tape import Tape

# Not every pygame has them all.
_GETTERS = {
    "key": "get_focused get_mods get_repeat name key_code",
    "mouse": "get_focused get_just_pressed get_just_released get_pos get_pressed get_rel "
    "get_relative_mode get_visible set_visible",
    "event": "get_grab get_keyboard_grab",
    "joystick": "get_count",
    "display": "get_active get_current_refresh_rate get_desktop_refresh_rates get_desktop_sizes "
    "get_driver get_num_displays get_window_position get_window_size iconify is_fullscreen "
    "is_vsync list_modes message_box mode_ok set_gamma set_gamma_ramp",
    "scrap": "contains get get_init get_text get_types has_text init lost put put_text set_mode",
    "system": "get_pref_locales get_total_ram",
}
_SDL2_GETTERS = {
    "controller": "get_count is_controller name_forindex",
    "touch": "get_device get_finger get_num_devices get_num_fingers",
}
# What these are given would fill the recording with questions that are each asked once.
_ANY_ARGUMENTS = ("put", "put_text", "message_box", "set_gamma", "set_gamma_ramp")
_TAKE_THE_MOUSE = ("mouse.set_pos", "mouse.set_relative_mode", "event.set_grab")
_SET_CURSOR = ("_set_cursor", "set_system_cursor")
_KEYS = ("get_pressed", "get_just_pressed", "get_just_released")
_SCANCODES = 512


def install(tape: Tape) -> None:
    """Replace the getters."""

    def on_pygame(pygame: Any) -> None:
        for part, names in _GETTERS.items():
            ask_all(tape, sys.modules.get(f"pygame.{part}"), part, names)
        for name in _KEYS:
            replace(pygame.key, name, _keys(tape, f"key.{name}", pygame.key.ScancodeWrapper))
        for part, _, name in (each.partition(".") for each in _TAKE_THE_MOUSE if tape.playing):
            replace(getattr(pygame, part), name, lambda real: lambda *args, **options: None)
        for name in _SET_CURSOR if tape.playing else ():
            replace(pygame.mouse, name, functools.partial(_if_possible, pygame.error))
        joystick = pygame.joystick
        joystick.Joystick = joystick.JoystickType = _device(
            tape, joystick.JoystickType, joystick.Joystick, "Joystick"
        )
        if hasattr(pygame, "Joystick"):
            pygame.Joystick = joystick.Joystick

    def on_controller(module: Any) -> None:
        module.Controller = _device(tape, module.Controller, module.Controller, "Controller")

    def typed(real: Function) -> Function:
        def read(prompt: object = "") -> Any:
            if not is_game(sys._getframe(1)):
                return real(prompt)
            if tape.playing:
                print(prompt, end="")
            return tape.ask("input", lambda: real(prompt))

        return read

    when_imported("pygame", on_pygame)
    when_imported("pygame._sdl2.controller", on_controller)
    for part, names in _SDL2_GETTERS.items():
        ask = functools.partial(ask_all, tape, prefix=part, names=names)
        when_imported(f"pygame._sdl2.{part}", ask)
    replace(builtins, "input", typed)


def _if_possible(error: type[Exception], real: Function) -> Function:
    """Without a window there are no system cursors."""

    def call(*args: Any, **options: Any) -> None:
        with suppress(error):
            real(*args, **options)

    return call


def ask_all(tape: Tape, owner: Any, prefix: str, names: str) -> None:
    """Make a question of each of a module's functions, or of a class's methods, that is named."""
    for name in names.split():
        plain = isinstance(owner, type) or name in _ANY_ARGUMENTS
        replace(owner, name, functools.partial(_asking, tape, f"{prefix}.{name}", plain))


def _asking(tape: Tape, question: str, any_arguments: bool, real: Function) -> Function:
    def ask(*args: Any, **options: Any) -> Any:
        if not is_game(sys._getframe(1)):
            return real(*args, **options)
        full = question if any_arguments else _with_arguments(question, args, options)
        return tape.ask(full, lambda: real(*args, **options))

    return ask


def _with_arguments(question: str, args: tuple[Any, ...], options: dict[str, Any]) -> str:
    if not args and not options:
        return question
    shown = (repr(v) for v in (*args, *options.values()) if isinstance(v, int | str | tuple))
    return f"{question}({', '.join(shown)})"


def _keys(tape: Tape, question: str, wrapper: Any) -> Callable[[Function], Function]:
    """The answer is the scancodes that are down."""

    @functools.lru_cache(maxsize=64)
    def rebuild(down: tuple[int, ...]) -> Any:
        return wrapper(code in down for code in range(_SCANCODES))

    def make(real: Function) -> Function:
        def read() -> tuple[int, ...]:
            return tuple(itertools.compress(range(_SCANCODES), tuple.__iter__(real())))

        return lambda: rebuild(tape.ask(question, read)) if is_game(sys._getframe(1)) else real()

    return make


def _device(tape: Tape, kind: type, open_real: Function, title: str) -> type:
    """Return a stand-in for a class of devices, so that a replay needs none to be plugged in."""
    opened: dict[int, Any] = {}

    def __new__(cls: Any, index: int = 0, *args: Any, **options: Any) -> Any:
        index, real = next(iter(options.values()), index), []  # its name differs by class

        def open_it() -> int:
            real.append(open_real(index))
            joystick = real[0] if title == "Joystick" else real[0].as_joystick()
            return int(joystick.get_instance_id())

        number = tape.ask(f"{title}({index})", open_it)
        self: Any = opened.get(number)  # pygame too gives the same object for the same device
        if type(self) is not cls:
            self = opened[number] = object.__new__(cls)
        self._evenframe = f"{title} {number}", index, real
        return self

    def member(name: str) -> Any:
        def ask(self: Any, *args: Any, **options: Any) -> Any:
            label, index, real = self._evenframe
            if name == "as_joystick":
                return sys.modules["pygame"].joystick.Joystick(index)

            def read() -> Any:
                value = getattr(real[0], name) if real else None
                return value(*args, **options) if callable(value) else value

            question = f"{label}.{name}"
            return tape.ask(
                _with_arguments(question, args, options) if "get_" in name else question, read
            )

        return ask if callable(getattr(kind, name)) else property(ask)

    members = {name: member(name) for name in dir(kind) if not name.startswith("_")}
    if "from_joystick" in members:
        members["from_joystick"] = classmethod(lambda cls, joystick: cls(joystick._evenframe[1]))
    members |= {
        "__new__": __new__,
        "__init__": lambda self, *args, **options: None,
        "__hash__": lambda self: hash(self._evenframe[0]),
        "__module__": kind.__module__,
    }
    return type(title, (), members)
