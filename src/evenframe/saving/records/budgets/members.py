"""Jobs, shares and budgets as records. Their classes declare the fields, and this the rest."""

from collections.abc import Callable, Generator
from functools import partial
from types import GeneratorType, NoneType
from typing import Any, get_args

from evenframe import _checks as checks
from evenframe._jobs import preempted
from evenframe._jobs.budget import DEEPEST, Budget
from evenframe._jobs.job import Job, State
from evenframe._jobs.remote import Remote
from evenframe._jobs.share import Share
from evenframe._jobs.work import NO_WORK, Needs, Steps, Work
from evenframe.saving.graph.batch import GONE, Batch, Context, Refused, Use
from evenframe.saving.kinds.records import Part, RecordKind, register, require, storable
from evenframe.saving.kinds.waiting import frozen
from evenframe.saving.records.budgets.contents import BudgetContents
from evenframe.saving.resume import NotResumable

_HOOKS = "_table.hooks"
_WORK: dict[str, Any] = {
    "runs": ("", str, NoneType),
    "executor": ("",),
    "generator": ("", GeneratorType, NoneType),
    "last yielded": ("",),
    "needs": ("", int),
}


class _Members(Part):
    """Each is made for the table of its `root`, the outermost budget. That one has a new table."""

    made_from = ("root",)

    def work_out(self, batch: Batch, context: Context) -> None:
        batch.columns["root"] = [
            one._parent and [*one._parent._chain()][-1] for one in batch.objects
        ]

    def make(self, batch: Batch, context: Context) -> list[Any]:
        members = super().make(batch, context)
        for member, root in zip(members, batch.columns["root"], strict=True):
            if root is None:
                Budget.__init__(member)
            else:
                member._table = root._table
        return members

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        require(min(batch.columns["weight"]) > 0, "a weight")


class _Shares(_Members):
    sees_gone = True

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        context.lost += [share for share in batch.objects if share._fn is GONE]


def _describe(job: Any, context: Context) -> tuple[Any, ...]:
    """Return the columns of `_WORK` for a job."""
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
            context.notes.setdefault("begun", {})[job] = str(error)
        return "in steps", None, None, None, 0
    return "in steps", None, work.generator, work.best, work.needs_ns


def _again(fn: Callable[..., Any], args: tuple[Any, ...]) -> Generator[Any, None, Any]:
    """Start a job from its arguments at its first step, so that loading runs none of its code."""
    return (yield from fn(*args))


def _work(job: Any, runs: str | None, executor: Any, generator: Any) -> Work:
    """Return the work of a live job, from its columns."""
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
        return preempted.Preempted(job._fn, job._args, job._table, sealed=job._deadline is not None)
    require(runs == "in steps", "a job's way of running")
    return work


class _Jobs(_Members):
    sees_gone, hashed = True, "key"

    def work_out(self, batch: Batch, context: Context) -> None:
        super().work_out(batch, context)
        jobs, columns = batch.objects, batch.columns
        columns["error"] = [
            job._error if job._waiters else storable(job._error, context) for job in jobs
        ]
        rows = [_describe(job, context) for job in jobs]
        columns.update(zip(_WORK, map(list, zip(*rows, strict=True)), strict=True))

    def games_own(self, objects: list[Any], context: Context) -> dict[str, list[Any]]:
        held = [(job._fn, job._on_done, None if job._live else job._result) for job in objects]
        return {"callbacks": held, "arguments": [job._args for job in objects]}

    def make(self, batch: Batch, context: Context) -> list[Any]:
        jobs = super().make(batch, context)
        for job in jobs:
            job._waiters, job._work = (), NO_WORK
        return jobs

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        rows = zip(batch.objects, *(batch.columns[name] for name in _WORK), strict=True)
        for job, runs, executor, generator, best, needs_ns in rows:
            require(job._state in get_args(State), "a job's state")
            require(job._live or not job._unfinished, "a job's state")
            if any(code is GONE for code in (job._fn, job._on_done, generator)):
                context.lost.append(job)
                runs, generator, job._fn = runs and "in steps", None, GONE
            for name in ("_result", "_error", "_best"):
                if getattr(job, name) is GONE:
                    setattr(job, name, None)
            if job._live:
                job._work = _work(job, runs, executor, generator)
                job._work.best, job._work.needs_ns = None if best is GONE else best, needs_ns

    def label(self, holder: Any, column: str, place: int, key: Any) -> str:
        return f".<{column} of job {holder.name}>"


class _Budgets(_Members):
    """A group, or a budget that works alone. That of a loop is one of the loop's named parts."""

    def work_out(self, batch: Batch, context: Context) -> None:
        super().work_out(batch, context)
        if any(budget._table.spending for budget in batch.objects):
            raise Refused("is a budget in the middle of a pass")
        alone = [None if budget._parent else budget for budget in batch.objects]
        batch.columns["contents"] = [one and BudgetContents(one) for one in alone]
        batch.columns["on error"] = [one and one._table.failures.handler for one in alone]

    def fill(self, batch: Batch, context: Context) -> None:
        super().fill(batch, context)
        rows = zip(batch.objects, batch.columns["contents"], batch.columns["on error"], strict=True)
        for budget, contents, on_error in rows:
            if context.use is Use.FILE:
                context.last.append(partial(self._check, budget))
            if budget._parent is None:  # after any schedule, whose groups may own its jobs
                context.budgets.append(partial(self._install, budget, contents, on_error, context))

    @staticmethod
    def _check(budget: Any) -> None:
        above = budget._parent
        require(budget._depth == (0 if above is None else above._depth + 1) <= DEEPEST, "a group")
        require(min(budget._max_jobs, budget._max_started) > 0, "a budget's limit")

    @staticmethod
    def _install(budget: Budget, contents: BudgetContents, on_error: Any, context: Any) -> None:
        budget._table.failures.handler = on_error
        if context.use is Use.FILE:
            contents.check(budget)
        if context.hooks is not None:  # the keyframe of an old recording has an old standing
            budget._table.follow_rules(context.hooks.rules)
        contents.install(budget)


_ROOT: dict[str, Any] = {"root": ("", Budget)}
_ALONE: dict[str, Any] = {"contents": ("", BudgetContents, NoneType), "on error": ("",)}
register(_Shares("share", Share, _ROOT, hooks=_HOOKS))
register(_Jobs("job", Job, _ROOT | _WORK, hooks=_HOOKS))
register(_Budgets("budget", Budget, {"root": ("", Budget, NoneType)} | _ALONE, hooks=_HOOKS))
register(RecordKind("needs", Needs, {"nanoseconds": ("_ns", int)}))
