"""The game of `run.replay`. It began beside options.ini, saves/1.sav and level.txt ("##..")."""

import os
import random
import threading
from pathlib import Path

import pygame

pygame.init()
screen, clock = pygame.display.set_mode((1280, 720)), pygame.time.Clock()
print(Path("options.ini").read_text(), Path("saves/1.sav").read_bytes(), os.listdir("saves"))
level = []
loader = threading.Thread(target=lambda: level.append(Path("level.txt").read_text()))
loader.start()
loader.join()
pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_a))
for frame in range(12):
    for event in pygame.event.get(pygame.KEYDOWN):
        print(frame, event.key, level)
    screen.fill("gold", (random.randrange(1200), random.randrange(700), 40, frame + 1))
    pygame.display.flip()
    print(clock.tick(60), pygame.time.get_ticks())
Path("options.ini").write_text("volume = 9")
Path("saves/2.sav").write_text("two")
os.remove("saves/1.sav")
print(Path("options.ini").read_text(), os.listdir("saves"), os.path.exists("saves/1.sav"))
