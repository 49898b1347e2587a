"""The mixer. Sounds really play in a replay, but what the game hears of them is the recording's."""

import os
import weakref
from contextlib import suppress
from typing import Any

from evenframe._tools.run.outside.getters import ask_all
from evenframe._tools.run.patching import Function, replace
from evenframe._tools.run.tape import Tape


def install(pygame: Any, tape: Tape) -> None:
    """Replace whatever tells how far a sound has come, or whether there is any sound."""
    mixer = pygame.mixer
    if not mixer:  # this pygame was built without one
        return
    real_init, is_open, find_channel = mixer.init, mixer.get_init, mixer.find_channel
    sounds: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
    count = 0

    def number(sound: Any) -> None:
        nonlocal count
        if isinstance(sound, mixer.Sound) and sound not in numbers and tape.serves_caller():
            count += 1
            numbers[sound], sounds[count] = count, sound

    def open_as_recorded(real: Function) -> Function:
        question = "mixer.init" if real is real_init else "init"

        def init(*args: Any, **options: Any) -> Any:
            result = tape.ask(question, lambda: real(*args, **options))
            if tape.playing:
                with suppress(pygame.error):
                    real(*args, **options)
            wanted = tape.ask("mixer format", is_open)
            if wanted is None and is_open():
                mixer.quit()
            elif wanted is not None and not is_open():  # this machine has no sound
                os.environ["SDL_AUDIODRIVER"] = "dummy"
                real_init(*wanted)
            return result

        return init

    def gives_channel(question: str) -> Any:
        def make(real: Function) -> Function:
            def call(*args: Any, **options: Any) -> Any:
                number(args[0] if args else None)
                channel = real(*args, **options)
                if tape.ask(question, lambda: channel is None):
                    return None
                return channel or find_channel(True) or mixer.Channel(0)

            return call

        return make

    def takes_sound(real: Function) -> Function:
        def call(channel: Any, *args: Any, **options: Any) -> Any:
            number(next(iter((*args, *options.values())), None))
            return real(channel, *args, **options)

        return call

    def gives_sound(real: Function) -> Function:
        def call(channel: Any) -> Any:
            sound = real(channel)
            known = 0 if sound is None else numbers.get(sound, -1)
            noted = tape.ask(f"Channel.{real.__name__}", lambda: known)
            return sound if noted == -1 else sounds.get(noted)

        return call

    replace(pygame, "init", open_as_recorded)
    replace(mixer, "init", open_as_recorded)
    ask_all(tape, mixer, "mixer", "get_busy get_init")
    ask_all(tape, mixer.music, "music", "get_busy get_pos get_volume")
    ask_all(tape, mixer.ChannelType, "Channel", "get_busy get_volume")
    ask_all(tape, mixer.Sound, "Sound", "get_num_channels get_length")
    replace(mixer.Sound, "play", gives_channel("Sound.play"))
    replace(mixer, "find_channel", gives_channel("mixer.find_channel"))
    for name in ("play", "queue"):
        replace(mixer.ChannelType, name, takes_sound)
    for name in ("get_sound", "get_queue"):
        replace(mixer.ChannelType, name, gives_sound)
