"""The mixer. Sounds really play in a replay, but what the game hears of them is the recording's."""

import itertools
import os
import weakref
from contextlib import suppress
from typing import Any

from evenframe._tools.run.outside.getters import ask_all
from evenframe._tools.run.patching import Function, real_pygame, replace
from evenframe._tools.run.tape import Tape


def install(pygame: Any, tape: Tape) -> None:
    """Replace whatever tells how far a sound has come, or whether there is any sound."""
    mixer = pygame.mixer
    if not mixer:  # this pygame was built without one
        return
    real_mixer = real_pygame.mixer
    sounds: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
    numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
    counter = itertools.count(1)

    def number(sound: Any) -> None:
        if isinstance(sound, real_mixer.Sound) and sound not in numbers and tape.serves_caller():
            numbers[sound] = next(counter)
            sounds[numbers[sound]] = sound

    def open_as_recorded(real: Function, *args: Any, **options: Any) -> Any:
        question = "mixer.init" if real is real_mixer.init else "init"
        result = tape.ask(question, lambda: real(*args, **options))
        if tape.playing:
            with suppress(pygame.error):
                real(*args, **options)
        wanted = tape.ask("mixer format", real_mixer.get_init)
        if wanted is None and real_mixer.get_init():
            real_mixer.quit()
        elif wanted is not None and not real_mixer.get_init():  # this machine has no sound
            os.environ["SDL_AUDIODRIVER"] = "dummy"
            real_mixer.init(*wanted)
        return result

    def give_channel(real: Function, *args: Any, **options: Any) -> Any:
        number(args[0] if args else None)
        channel = real(*args, **options)
        question = "mixer.find_channel" if real is real_mixer.find_channel else "Sound.play"
        if tape.ask(question, lambda: channel is None):
            return None
        return channel or real_mixer.find_channel(True) or real_mixer.Channel(0)

    def take_sound(real: Function, channel: Any, *args: Any, **options: Any) -> Any:
        number(next(iter((*args, *options.values())), None))
        return real(channel, *args, **options)

    def give_sound(real: Function, channel: Any) -> Any:
        sound = real(channel)
        known = 0 if sound is None else numbers.get(sound, -1)
        noted = tape.ask(f"Channel.{real.__name__}", lambda: known)
        return sound if noted == -1 else sounds.get(noted)

    replace(pygame, "init", open_as_recorded)
    replace(mixer, "init", open_as_recorded)
    ask_all(tape, mixer, "mixer", "get_busy get_init")
    ask_all(tape, mixer.music, "music", "get_busy get_pos get_volume")
    ask_all(tape, mixer.ChannelType, "Channel", "get_busy get_volume")
    ask_all(tape, mixer.Sound, "Sound", "get_num_channels get_length")
    replace(mixer.Sound, "play", give_channel)
    replace(mixer, "find_channel", give_channel)
    replace(mixer.ChannelType, "play queue", take_sound)
    replace(mixer.ChannelType, "get_sound get_queue", give_sound)
