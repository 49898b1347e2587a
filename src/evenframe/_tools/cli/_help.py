"""Commands whose help shows a flag as a flag. Newer Typers would write `<bool>` after it."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class _BareFlags:
    def get_params(self, ctx: Any) -> Any:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
        return params


class CliCommand(_BareFlags, TyperCommand):
    """One command, such as `run`."""


class CliGroup(_BareFlags, TyperGroup):
    """A command that has commands of its own."""
