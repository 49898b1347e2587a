import random

from evenframe._tasks.heap import LazyHeap, Queued


class Member(Queued):
    def __init__(self, serial):
        self._serial, self._entry = serial, None


class Watched:
    """Counts how often the heap looks at any member."""

    looks = 0

    def __init__(self, serial):
        self._serial = serial

    def __getattribute__(self, name):
        Watched.looks += 1
        return super().__getattribute__(name)


def test_it_agrees_with_a_sorted_list_while_it_is_being_swept():
    rng, heap, keys, swept = random.Random(1), LazyHeap(), {}, 0
    members = [Member(serial) for serial in range(150)]
    for _ in range(20_000):
        member = rng.choice(members)
        if keys.pop(member, None) is not None:
            heap.remove(member)
        if rng.random() < 0.7:
            keys[member] = rng.randrange(1000)
            heap.push(keys[member], member)
        if heap._unswept and rng.random() < 0.3:
            swept += 1
            ordered = sorted(keys, key=lambda member: (keys[member], member._serial))
            if rng.random() < 0.5:
                assert heap.first() is ordered[0]
            else:
                due = [member for member in ordered if keys[member] <= 200]
                assert heap.pop_through(200) == due
                keys = {member: key for member, key in keys.items() if key > 200}
        assert heap.size == len(keys)
        assert len(heap._entries) + len(heap._unswept) <= 3 * len(members) + 64
    assert swept > 50


def test_no_removal_goes_through_the_whole_heap():
    heap, members, most = LazyHeap(), [Watched(serial) for serial in range(2000)], 0
    for member in members:
        heap.push(member._serial, member)
    for member in members:
        Watched.looks = 0
        heap.remove(member)
        most = max(most, Watched.looks)
    assert (most, heap.first()) == (32, None)
