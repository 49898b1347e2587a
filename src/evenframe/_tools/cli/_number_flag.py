"""Flags that take a number, and refuse a wrong one in the same words in every command."""

from typing import Any

import typer


def number_flag(metavar: str, text: str, least: float, most: float, **options: Any) -> Any:
    """Return a flag with a range. Typer's own ranges let NaN through."""

    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= most:
            given = str(value).removesuffix(".0")
            raise typer.BadParameter(f"must be from {least:,} to {most:,}, not {given}")
        return value

    return typer.Option(metavar=metavar, help=text, callback=check, **options)
