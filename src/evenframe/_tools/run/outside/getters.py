"""Keyboard, mouse, joysticks, touch, clipboard and terminal: whatever is read by a plain call."""

import builtins
import functools
import itertools
import sys
from contextlib import suppress
from typing import Any

from evenframe._tools.run.patching import Function, put_all, real_pygame, replace, when_imported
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
    "_sdl2.controller": "get_count is_controller name_forindex",
    "_sdl2.touch": "get_device get_finger get_num_devices get_num_fingers",
}
# What these are given would fill the recording with questions that are each asked once.
_ANY_ARGUMENTS = ("put", "put_text", "message_box", "set_gamma", "set_gamma_ramp")
_SCANCODES = 512


def install(tape: Tape) -> None:
    """Replace the getters."""

    def on_pygame(pygame: Any) -> None:
        for part, names in _GETTERS.items():
            ask = functools.partial(ask_all, tape, prefix=part.removeprefix("_sdl2."), names=names)
            when_imported(f"pygame.{part}", ask)
        replace(pygame.key, "get_pressed get_just_pressed get_just_released", keys, game_only=True)
        if tape.playing:  # the mouse stays the viewer's
            replace(pygame.mouse, "set_pos set_relative_mode", lambda *args, **options: None)
            replace(pygame.event, "set_grab", lambda *args, **options: None)
            replace(pygame.mouse, "_set_cursor set_system_cursor", _if_possible)
        originals = pygame.joystick.JoystickType, pygame.joystick.Joystick
        put_all(originals[1], _device(tape, *originals, "Joystick"))
        pygame.joystick.JoystickType = pygame.joystick.Joystick

    def on_controller(module: Any) -> None:
        module.Controller = _device(tape, module.Controller, module.Controller, "Controller")

    def keys(real: Function) -> Any:
        """The answer is the scancodes that are down."""

        def read() -> tuple[int, ...]:
            return tuple(itertools.compress(range(_SCANCODES), tuple.__iter__(real())))

        return _key_states(tape.ask(f"key.{real.__name__}", read))

    def typed(real: Function, prompt: object = "") -> Any:
        if tape.playing:
            print(prompt, end="")
        return tape.ask("input", lambda: real(prompt))

    when_imported("pygame", on_pygame)
    when_imported("pygame._sdl2.controller", on_controller)
    replace(builtins, "input", typed, game_only=True)


def _if_possible(real: Function, *args: Any, **options: Any) -> None:
    """Without a window there are no system cursors."""
    with suppress(real_pygame.error):
        real(*args, **options)


def ask_all(tape: Tape, owner: Any, prefix: str, names: str) -> None:
    """Make a question of each of a module's functions, or of a class's methods, that is named."""

    def ask(name: str, real: Function, /, *args: Any, **options: Any) -> Any:
        question = f"{prefix}.{name}"
        if not isinstance(owner, type) and name not in _ANY_ARGUMENTS:
            question = _with_arguments(question, args, options)
        return tape.ask(question, lambda: real(*args, **options))

    for name in names.split():
        replace(owner, name, functools.partial(ask, name), game_only=True)


def _with_arguments(question: str, args: tuple[Any, ...], options: dict[str, Any]) -> str:
    if not args and not options:
        return question
    shown = (repr(v) for v in (*args, *options.values()) if isinstance(v, int | str | tuple))
    return f"{question}({', '.join(shown)})"


@functools.lru_cache(maxsize=64)
def _key_states(down: tuple[int, ...]) -> Any:
    return real_pygame.key.ScancodeWrapper(code in down for code in range(_SCANCODES))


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
            if "get_" in name:
                question = _with_arguments(question, args, options)
            return tape.ask(question, read)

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
