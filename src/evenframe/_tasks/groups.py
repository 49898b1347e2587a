"""What a group's start, pause, scale and end do to the filing of all that is in it.

A game may give each of 10,000 units a group. A bucket for each would make a tick slow, so a group
whose time passes like its parent's puts its periodic tasks in the parent's buckets. The scope
whose buckets hold them is the group's *host*. A group is its own host while it is paused or
scaled, if it has an executor, or once it is large.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evenframe._tasks.owners import SERIAL
from evenframe._tasks.task import Periodic

if TYPE_CHECKING:
    from evenframe._tasks.scope import Pace, Scope

LARGE = 256
"""From this many tasks or groups on, moving them out for each pause would be a hitch."""


def enter(group: Scope) -> None:
    """List an empty group in its parent. Adding and loading both do that."""
    parent = group._parent
    assert parent is not None
    parent._groups[group] = None
    group._depth = parent._depth + 1
    group._parallel = parent._parallel if group._executor is None else group
    group._host = _host_for(group)


def add(group: Scope) -> None:
    """Take in a new group."""
    assert group._parent is not None
    group._cancelled = True  # which is what an undo makes of it
    _note(group)
    group._cancelled = False
    enter(group)
    check_size(group._parent)


def cancel(group: Scope) -> None:
    """End a group and all that is in it, at once."""
    table, scopes = group._table, list(group._walk())
    table.hooks.check_change()
    for scope in scopes:
        # The newest first, since followers move whenever the oldest task of a name ends.
        for task in sorted(scope._members or (), key=SERIAL, reverse=True):
            table.cancel(task)
        _note(scope)
        scope._cancelled = True
        assert scope._parent is not None
        del scope._parent._groups[scope]
    # Last, since these run the game's `finally`.
    table.scripts.cancel(script for scope in scopes for script in scope._scripts)
    for scope in scopes:
        for dependent in scope._owned():
            dependent.cancel()


def set_pace(group: Scope, paused: bool, scale: Pace) -> None:
    """Pause, resume or scale a group, and so the groups in it."""
    table, size = group._table, 0
    table.hooks.check_change()
    table.following.settle()
    for scope in group._walk():
        parent = scope._parent
        assert parent is not None
        _note(scope)
        if scope is group:
            scope._paused, scope._scale = paused, scale
        scope._origin = (scope._now(), scope._ticks(), table.time, table.number)
        scope._running = parent._running and not scope._paused
        pace = parent._pace * scope._scale if scope._running else 0
        scope._pace = pace if pace % 1 else int(pace)
        _refile(scope)
        size += len(scope._members or ())
    if size >= LARGE:
        group._large = True
    _host_may_change(group)


def _refile(group: Scope) -> None:
    """File all that a group holds again, since the agenda goes by the schedule's own time."""
    table = group._table
    for bucket in group._buckets.values():
        table.agenda.file(bucket)
    for task in group._members or ():
        table.agenda.set_alarm(task)
    for script in sorted(group._scripts, key=SERIAL):
        table.scripts.refile(script)
    for dependent in group._owned():
        dependent._owner_changed()


# Hosts


def check_size(scope: Scope) -> None:
    """Something was added to a scope, which may have made it large."""
    if not scope._large and max(len(scope._members or ()), len(scope._groups)) >= LARGE:
        _note(scope)
        scope._large = True
        _host_may_change(scope)


def _host_for(group: Scope) -> Scope:
    apart = group._paused or group._scale != 1 or group._large or group._executor is not None
    return group if apart or group._parent is None else group._parent._host


def _host_may_change(group: Scope) -> None:
    if group._table.ticking:
        group._table.pending_groups[group] = None
    else:
        choose_host(group)


def choose_host(group: Scope) -> None:
    """Move a group's periodic tasks into buckets of its own, or back into those round it."""
    table, old, host = group._table, group._host, _host_for(group)
    table.following.settle()
    scopes = [] if host is old else [group]
    for scope in scopes:  # which grows by the inner groups that shared the old host
        _note(scope)
        scope._host = host
        scopes += [inner for inner in scope._groups if inner._host is old]
        for task in scope._members or ():
            if isinstance(task, Periodic) and task._bucket is not None:
                table.note(task)
                table.move_to_bucket(task, table.bucket_for(task, task._bucket.offset_in(scope)))


# Undoing


def _note(group: Scope) -> None:
    if group._hooks.journal is not None:
        group._hooks.journal.note(_undo, group, group._remember())


def _undo(group: Scope, remembered: tuple[Any, ...]) -> None:
    clock = (group._origin, group._pace, group._running)
    group._recall(remembered)
    if group._parent is not None and group._cancelled:
        group._parent._groups.pop(group, None)
    elif group._parent is not None:
        group._parent._groups[group] = None
    if clock != (group._origin, group._pace, group._running):
        _refile(group)
