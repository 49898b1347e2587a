"""The game of pinned.replay. Neither file may change: every release has to play them."""

import datetime
import os
import random
import time


class Spark:
    def __init__(self, x):
        self.x = x


def main():
    import numpy as np
    import pygame

    pygame.init()
    screen, clock = pygame.display.set_mode((320, 240)), pygame.time.Clock()
    with open("best.txt") as file:
        best = int(file.read())
    print(best, datetime.datetime.now(), sorted(os.listdir(".")), random.Random().random())
    print(np.random.SeedSequence().entropy, np.random.rand(), os.urandom(4))
    while not any(event.type == pygame.KEYDOWN for event in pygame.event.get()):  # has no clock
        screen.fill((pygame.time.get_ticks() % 256, 0, 0))
        pygame.display.flip()
        time.sleep(0.05)
    pygame.time.set_timer(pygame.USEREVENT, 200)
    channel = pygame.mixer.Sound(buffer=bytes(40_000)).play()
    sparks, x = set(), 0
    for frame in range(40):
        for event in pygame.event.get():
            if event.type in (pygame.USEREVENT, pygame.MOUSEBUTTONDOWN, pygame.TEXTINPUT):
                sparks.add(Spark(random.getrandbits(8)))
                print(frame, getattr(event, "text", ""), getattr(event, "pos", ""))
        x += pygame.key.get_pressed()[pygame.K_RIGHT] * clock.get_time() / 10
        screen.fill("white" if channel.get_busy() else "navy")
        screen.fill("gold", (int(x), pygame.mouse.get_pos()[1], 9, 9))
        pygame.display.flip()
        clock.tick(30)
    print(x, [spark.x for spark in sparks], time.perf_counter())
    with open("best.txt", "w") as file:
        file.write(str(best + 1))
    raise ZeroDivisionError("pinned")


if __name__ == "__main__":
    main()
