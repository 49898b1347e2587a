"""Sounds, made from sine waves when the game starts."""

import numpy as np
import pygame

RATE = 22_050
TUNES = {  # seconds for each note, and the notes in hertz
    "step": (0.05, [110]),
    "pebble": (0.05, [900, 700, 820]),
    "gem": (0.11, [784, 988, 1319, 1568]),
    "whistle": (0.09, [2100, 2400, 2100, 2400]),
    "caught": (0.16, [311, 262, 196]),
    "gate": (0.2, [73, 82, 73, 98]),
}


def make_sounds() -> dict[str, pygame.Sound]:
    """Return them by name. A machine with no sound card gets none."""
    try:
        pygame.mixer.init(RATE, size=-16, channels=1, allowedchanges=0)
    except pygame.error:
        return {}
    sounds = {}
    for name, (seconds, notes) in TUNES.items():
        time = np.arange(int(RATE * seconds)) / RATE
        loudness = 6000 * np.minimum(time * 300, 1) * (1 - time / seconds) ** 2
        wave = np.concatenate([np.sin(2 * np.pi * note * time) * loudness for note in notes])
        sounds[name] = pygame.Sound(buffer=wave.astype(np.int16))
    return sounds
