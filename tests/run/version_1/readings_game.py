"""The game of readings.replay. Neither file may change: every release has to play them."""

import time

if __name__ == "__main__":
    readings = [time.time() for _ in range(1000)]
    print(len(set(readings)), hash(tuple(readings)))
