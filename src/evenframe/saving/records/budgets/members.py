"""The records of jobs, shares and budgets."""

from collections.abc import Callable, Generator
from functools import partial
from types import GeneratorType, NoneType
from typing import Any, get_args

from evenframe import _checks as checks
from evenframe._jobs import preempted
from evenframe._jobs.budget import _DEEPEST, Budget
from evenframe._jobs.job import Job
from evenframe._jobs.records import NO_WORK, BudgetRecord, JobRecord, ShareRecord, State
from evenframe._jobs.remote import Remote
from evenframe._jobs.share import Share
from evenframe._jobs.work import Needs, Steps, Work
from evenframe._tasks.owners import Owner
from evenframe.saving.graph.batch import GONE, Batch, Context, Refused, Use
from evenframe.saving.kinds.records import Part, Record, register, require, storable
from evenframe.saving.kinds.waiting import frozen
from evenframe.saving.records.budgets.contents import Contents
from evenframe.saving.resume import NotResumable


def _root_of(budget: Any) -> Any:
    while budget._above is not None:
        budget = budget._above
    return budget


def _lose(member: Any, context: Context) -> None:
    context.notes.setdefault("lost work", []).append(member)


class _Members(Part):
    """Each starts blank whenever it is filled, so what is not saved needs no list."""

    made_from = ("root",)
    sees_gone = True

    def blank(self, member: Any, budget: Any) -> None:
        raise NotImplementedError

    def make(self, batch: Batch, context: Context) -> list[Any]:
        members = super().make(batch, context)
        for member, root in zip(members, batch.columns["root"], strict=True):
            member._table = root._table
            self.blank(member, root)
        return members

    def fill(self, batch: Batch, context: Context) -> None:
        for member, budget in zip(batch.objects, batch.columns["budget"], strict=True):
            self.blank(member, budget)
        super().fill(batch, context)
        require(min(batch.columns["weight"]) > 0, "a weight")


class _Shares(_Members):
    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["root"] = list(map(_root_of, batch.columns["budget"]))

    def blank(self, member: Any, budget: Any) -> None:
        ShareRecord.__init__(member, budget, 1, GONE, 0, "share")

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        for share in batch.objects:
            if share._fn is GONE:
                _lose(share, context)


def _again(fn: Callable[..., Any], args: tuple[Any, ...]) -> Generator[Any, None, Any]:
    """Start a job from its arguments at its first step, so that loading runs none of its code."""
    return (yield from fn(*args))


def _describe(job: Any, context: Context) -> tuple[Any, ...]:
    """Return how a job's work runs, its executor, its generator, and what it has last yielded."""
    work = job._work
    if not job._live or not job._unfinished:
        return None, None, None, work.best, 0
    if isinstance(work, Remote):
        return "on an executor", work.executor, None, None, 0
    if not isinstance(work, Steps):
        return "preempted", None, None, None, 0
    try:
        frozen(work.generator, context)
    except NotResumable as error:
        if job._deadline is None and getattr(work.generator, "gi_suspended", True):
            context.notes.setdefault("restarted", []).append(f"job {job._name!r}: {error}")
        return "in steps", None, None, None, 0
    return "in steps", None, work.generator, work.best, work.needs_ns


class _Jobs(_Members):
    _WORK = ("runs", "executor", "generator", "last yielded", "needs")

    def work_out(self, batch: Batch, context: Context) -> None:
        jobs, columns = batch.objects, batch.columns
        columns["root"] = list(map(_root_of, columns["budget"]))
        columns["error"] = [
            job._error if job._waiters else storable(job._error, context) for job in jobs
        ]
        rows = [_describe(job, context) for job in jobs]
        columns.update(zip(self._WORK, map(list, zip(*rows, strict=True)), strict=True))

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        held = [(job._fn, job._on_done, None if job._live else job._result) for job in objects]
        return {"callbacks": held, "arguments": [job._args for job in objects]}

    def blank(self, member: Any, budget: Any) -> None:
        waiters = getattr(member, "_waiters", ())  # those of frames and of asyncio stay
        JobRecord.__init__(member, budget, 1, GONE, (), NO_WORK, "job", None, None, 0, None, None)
        member._waiters = waiters

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        rows = zip(batch.objects, *(batch.columns[name] for name in self._WORK), strict=True)
        for job, runs, executor, generator, best, needs_ns in rows:
            require(job._state in get_args(State), "a job's state")
            if any(code is GONE for code in (job._fn, job._on_done, generator)):
                _lose(job, context)
                runs, generator, job._fn = runs and "in steps", None, GONE
            for name in ("_result", "_error", "_best"):
                if getattr(job, name) is GONE:
                    setattr(job, name, None)
            if job._live:
                job._work = self._work(job, runs, executor, generator)
                job._work.best, job._work.needs_ns = None if best is GONE else best, needs_ns
            else:
                require(not job._unfinished, "a job's state")

    @staticmethod
    def _work(job: Any, runs: str | None, executor: Any, generator: Any) -> Work:
        require(callable(job._fn) and (runs is None) != job._unfinished, "a job's function")
        if generator is not None:
            return Steps(lambda: generator, ())
        work: Work = Steps(_again, (job._fn, job._args))
        if runs is None:
            work.outcome = job._result, job._error
            return work
        job._state = "waiting"
        if runs == "on an executor":
            require(executor is not None, "a job's executor")
            checks.executor(executor)
            return Remote(job._fn, job._args, executor)
        if runs == "preempted":
            preempted.check(job._fn, None)
            return preempted.Preempted(
                job._fn, job._args, job._table, sealed=job._deadline is not None
            )
        require(runs == "in steps", "a job's way of running")
        return work

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<{column} of job {holder.name}>"


class _Budgets(Part):
    """A group, or a budget that works alone. That of a loop is one of the loop's named parts."""

    made_from = ("root",)

    def work_out(self, batch: Batch, context: Context) -> None:
        budgets, columns = batch.objects, batch.columns
        if any(budget._busy for budget in budgets):
            raise Refused("is a budget in the middle of a pass")
        columns["root"] = [one._above and _root_of(one) for one in budgets]
        columns["contents"] = [None if one._above else Contents(one) for one in budgets]
        columns["on error"] = [
            None if one._above else one._table.failures.handler for one in budgets
        ]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        budgets = super().make(batch, context)
        for budget, root in zip(budgets, batch.columns["root"], strict=True):
            Budget.__init__(budget) if root is None else BudgetRecord.__init__(
                budget, root, 1, 0, ""
            )
            budget._table, budget._busy = (root or budget)._table, False
        return budgets

    def fill(self, batch: Batch, context: Context) -> None:
        for budget in batch.objects:
            BudgetRecord.__init__(budget, None, 1, 0, "")
        super().fill(batch, context)
        rows = zip(batch.objects, batch.columns["contents"], batch.columns["on error"], strict=True)
        for budget, contents, on_error in rows:
            if context.use is Use.FILE:
                context.last.append(partial(self._check, budget))
            if budget._above is None:  # after any schedule, whose groups may own its jobs
                context.budgets.append(
                    partial(self._install, budget, contents, on_error, context.use)
                )

    @staticmethod
    def _check(budget: Any) -> None:
        above = budget._above
        require(budget._depth == (0 if above is None else above._depth + 1) <= _DEEPEST, "a group")
        require(min(budget._weight, budget._max_jobs, budget._max_started) > 0, "a budget's limit")

    @staticmethod
    def _install(budget: Budget, contents: Contents, on_error: Any, use: Use) -> None:
        budget._table.failures.handler = on_error
        if use is Use.FILE:
            contents.check(budget)
        contents.install(budget)
        contents.end_lost()


_MEMBER: dict[str, Any] = {
    "root": ("", Budget),
    "budget": ("_budget", Budget),
    "serial": ("_serial", int),
    "name": ("_name", str),
    "weight": ("_weight", int),
    "function": ("_fn",),
    "overruns": ("_overruns", int),
}
_SHARE: dict[str, Any] = _MEMBER | {
    "needs": ("_needs_ns", int),
    "debt": ("_debt_ns", int),
    "usage": ("_usage", float),
}
_JOB: dict[str, Any] = _MEMBER | {
    "arguments": ("_args", tuple),
    "key": ("_key",),
    "on done": ("_on_done",),
    "owner": ("_owner", Owner, NoneType),
    "born": ("_born", int),
    "deadline": ("_deadline", int, NoneType),
    "state": ("_state", str),
    "live": ("_live", bool),
    "best": ("_best",),
    "result": ("_result",),
    "error": ("_error", Exception, NoneType),
    "runs": ("", str, NoneType),
    "executor": ("",),
    "generator": ("", GeneratorType, NoneType),
    "last yielded": ("",),
    "needs": ("", int),
}
_BUDGET: dict[str, Any] = {
    "root": ("", Budget, NoneType),
    "parent": ("_above", Budget, NoneType),
    "serial": ("_serial", int),
    "name": ("_name", str),
    "path": ("_path", str),
    "depth": ("_depth", int),
    "weight": ("_weight", int),
    "cancelled": ("_cancelled", bool),
    "open": ("_open", bool),
    "max jobs": ("_max_jobs", int),
    "max started": ("_max_started", int),
    "refused": ("_refused", int),
    "floor": ("_floor_ns", int, NoneType),
    "contents": ("", Contents, NoneType),
    "on error": ("",),
}
_QUEUED = "_table _above _entry _virtual _unpaid_ns"  # see standings.py
_SEAMS = "_table.hooks"

register(
    _Shares("share", Share, _SHARE, hooks=_SEAMS, unsaved=f"{_QUEUED} _timer _called_on _history")
)
_IN_LINE = "_had_ns _limit_ns _loan_ns _ahead_ns _piece_ns _first_place _rank _ticket"
_jobs = _Jobs(
    "job",
    Job,
    _JOB,
    hooks=_SEAMS,
    unsaved=f"{_QUEUED} {_IN_LINE} _work _paused _waiters _step_ns _peak_ns",
)
_jobs.hashed = "key"
register(_jobs)
register(
    _Budgets(
        "budget",
        Budget,
        _BUDGET,
        hooks=_SEAMS,
        unsaved="_table _entry _virtual _virtual_now _busy _busy_weight _queue _timer _due _groups "
        "_jobs _shares _keys _pending _shuffled _started _unstarted _unpaid_ns _lines",
    )
)
register(Record("needs", Needs, {"nanoseconds": ("_ns", int)}))
