"""The `evenframe` command.

Each command is a module here. It imports what is heavy or optional inside its function, so that
`--help` stays quick, and it fails by raising `_failure.Failure`.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, NoReturn

from evenframe._extras import needs_extra
from evenframe._tools.cli._failure import Failure, say

if TYPE_CHECKING:
    import typer

__all__ = ["main"]


def _build_app() -> "typer.Typer":
    with needs_extra("cli"):
        import typer

    from evenframe._tools.cli import _demo, _lab, _plan, _replay, _run
    from evenframe._tools.cli._help import CliCommand, CliGroup

    app = typer.Typer(
        cls=CliGroup,
        help="A game loop and AI scheduler: even frames, AI in spare time, exact replay.",
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )

    def print_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            print(f"evenframe {version('evenframe')}")
            raise typer.Exit

    flag = typer.Option("--version", help="Show the version and exit.", callback=print_version)

    @app.callback()
    def options(version: Annotated[bool, flag] = False) -> None:
        pass

    app.command("demo", cls=CliCommand)(_demo.demo)
    app.command("lab", cls=CliCommand)(_lab.lab)
    app.command("plan", cls=CliCommand)(_plan.plan)
    app.command("run", cls=CliCommand, context_settings=_run.SETTINGS)(_run.run)
    app.add_typer(_replay.app, name="replay")
    return app


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, on `sys.argv` by default, and exit with its status."""
    owns_process = args is None
    args = list(sys.argv[1:] if args is None else args) or ["--help"]
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, or there is no console
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    try:
        status = _build_app()(args, prog_name="evenframe", standalone_mode=False, obj=owns_process)
        sys.stdout.flush()  # here, where a failure can still be put in one line
    except BrokenPipeError:  # its reader, such as `head`, has seen enough
        _drop_unwritten()
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Failure as failure:
        _fail(str(failure))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        if "pip install" not in str(error):
            raise
        _fail(str(error))
    except Exception as error:
        # A bad flag. Its class is Click's or Typer's own, depending on Typer's version.
        if not hasattr(error, "format_message"):
            raise
        _fail(error.format_message(), getattr(error, "exit_code", 2))
    sys.exit(status if isinstance(status, int) else 0)


def _fail(message: str, status: int = 1) -> NoReturn:
    with suppress(OSError):
        say(message)
    _drop_unwritten()
    sys.exit(status)


def _drop_unwritten() -> None:
    """Python writes what is left as it exits, and would complain if that failed again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
