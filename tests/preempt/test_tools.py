"""Preempted jobs beside tracers and debuggers, and at the end of the program."""

import subprocess
import sys
import textwrap
import threading

import pytest

from evenframe import Budget


def count(to):
    total = 0
    for number in range(to):
        total += abs(number)
    return total


def test_another_tracer_gets_every_event_once(spend_until):
    def events_of(run):
        events = []

        def tracer(frame, event, arg):
            if frame.f_code is count.__code__:
                events.append((event, frame.f_lineno))
            return tracer

        before = threading.gettrace()
        threading.settrace(tracer)
        try:
            run()
        finally:
            threading.settrace(before)
        return events

    def plainly():
        thread = threading.Thread(target=count, args=(20_000,))
        thread.start()
        thread.join()

    def preempted():
        budget = Budget()
        job = budget.spawn(count, 20_000, preempt=True)
        spend_until(budget, lambda: job.done)

    assert events_of(preempted) == events_of(plainly) != []


@pytest.mark.skipif(not hasattr(sys, "monitoring"), reason="Python 3.11 needs no tool id")
def test_it_says_so_when_other_tools_have_taken_every_id(spend_until):
    free = [tool for tool in range(6) if sys.monitoring.get_tool(tool) is None]
    budget = Budget(on_error=lambda error: None)
    try:
        for tool in free:
            sys.monitoring.use_tool_id(tool, "another tool")
        job = budget.spawn(count, 5, preempt=True)
        spend_until(budget, lambda: job.done)
    finally:
        for tool in free:
            sys.monitoring.free_tool_id(tool)
    with pytest.raises(RuntimeError, match="other tools have taken"):
        job.result()


def run(code, *words, text=""):
    command = [sys.executable, *words, "-c", textwrap.dedent(code)]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)


@pytest.mark.slow
def test_a_program_that_just_ends_runs_the_finally_and_does_not_hang():
    ended = run("""
        import logging, sys
        from evenframe import Loop
        logging.basicConfig(stream=sys.stderr, level="ERROR", format="%(message)s")
        begun = []
        def job():
            try:
                while True:
                    begun.append(logging.error("thinking"))
            finally:
                print("finally")
        loop = Loop()
        loop.jobs.spawn(job, preempt=True)
        while not begun:
            frame = loop.advance(seconds=0.02)
            list(frame.ticks())
            frame.finish()
    """)
    assert (ended.returncode, ended.stdout) == (0, "finally\n")
    assert set(ended.stderr.split()) == {"thinking"}


@pytest.mark.slow
def test_pdb_steps_through_a_job():
    ended = run(
        """
        from evenframe import Loop
        def job():
            answer = 41
            breakpoint()
            answer += 1
            for _ in range(100_000):
                pass
            return answer
        loop = Loop()
        loop.jobs.spawn(job, preempt=True, on_done=lambda got: (print("got", got), loop.stop()))
        loop.run()
        """,
        text="until 7\np 'at', answer\ncontinue\n",
    )
    assert "('at', 42)" in ended.stdout, ended.stdout + ended.stderr
    assert ended.stdout.endswith("got 42\n")


@pytest.mark.slow
def test_nothing_of_it_is_loaded_until_it_is_used():
    ended = run("import sys, evenframe; print('evenframe._jobs.preempt' in sys.modules)")
    assert ended.stdout == "False\n"
