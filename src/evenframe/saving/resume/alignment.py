"""The one rule for patches: find a saved statement among those that a function has today."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import product


def place_today(old: Sequence[str], new: Sequence[str], place: int) -> int | None:
    """Return where `old[place]` is in `new`, or `None`. Both hold a checksum for each statement.

    It is found unchanged, or was edited between two neighbours that were not.
    """
    # Statements that occur once in both versions are landmarks, and so are the two ends. Lining up
    # only between the nearest two keeps one `yield` from being taken for another.
    old, new, place = ("start", *old, "end"), ("start", *new, "end"), place + 1
    before, after = Counter(old), Counter(new)
    landmarks = {one: at for at, one in enumerate(new) if before[one] == after[one] == 1}
    first = max(at for at in range(place) if old[at] in landmarks)
    last = min(at for at in range(place + 1, len(old)) if old[at] in landmarks)
    start, end = landmarks[old[first]], landmarks[old[last]]

    def neighbours_kept(at: int) -> int:
        return (old[place - 1] == new[at - 1]) + (old[place + 1] == new[at + 1])

    paired = _pairs(old[first + 1 : last], new[start + 1 : end]).get(place - first - 1)
    if paired is not None:
        at = start + 1 + paired
        if new[at] == old[place] or (new[at] not in landmarks and neighbours_kept(at) == 2):
            return at - 1
    # It may have moved with its paragraph. Alone, it is more likely a new line that looks the same.
    moved = landmarks.get(old[place])
    return moved - 1 if moved and neighbours_kept(moved) else None


@lru_cache(maxsize=64)
def _pairs(old: tuple[str, ...], new: tuple[str, ...]) -> dict[int, int]:
    """Pair as many equal statements as can be, in order, and then as many others.

    `difflib` takes the longest run first, and so slides along lines that repeat.
    """

    def worth(i: int, j: int) -> int:
        return len(old) + 1 if old[i] == new[j] else 1

    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]  # of old[i:] with new[j:]
    for i, j in product(reversed(range(len(old))), reversed(range(len(new)))):
        best[i][j] = max(worth(i, j) + best[i + 1][j + 1], best[i + 1][j], best[i][j + 1])
    pairs, i, j = {}, 0, 0
    while i < len(old) and j < len(new):
        if best[i][j] == worth(i, j) + best[i + 1][j + 1]:
            pairs[i] = j
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs
