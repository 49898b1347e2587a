"""Commands whose help names no Python type. Newer Typers would write `<bool>` after a flag."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class _NoTypes:
    def get_params(self, ctx: Any) -> Any:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
            elif param.param_type_name == "argument":
                param.display_type_rich = lambda ctx: None
                param.get_usage_pieces = lambda ctx, name=param.metavar: [name]
        return params


class CliCommand(_NoTypes, TyperCommand):
    """One command, such as `run`."""


class CliGroup(_NoTypes, TyperGroup):
    """A command that has commands of its own."""
