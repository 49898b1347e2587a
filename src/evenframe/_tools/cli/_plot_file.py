"""The `--plot FILE` flag that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from evenframe._extras import needs_extra
from evenframe._tools.cli._failure import Failure, check_writable

PlotFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also save a plot: .png, .svg or .pdf.")
]


def check_plot(path: Path | None) -> None:
    """Fail now, before any long work, if the plot could not be saved later."""
    if path is None:
        return
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise Failure(f"--plot {path}: unknown format; end the name with .png, .svg or .pdf")
    check_writable("--plot", path)
    with needs_extra("plot"):
        import matplotlib  # noqa: F401
