"""Errors for optional packages that are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

# As in pyproject.toml. A hint names these, so it works however evenframe itself was installed.
PACKAGES = {
    "replay": "msgspec",
    "net": "msgspec",
    "cli": "typer rich",
    "plot": "matplotlib",
    "pygame": "pygame-ce",
    "run": "msgspec typer rich xxhash",
    "video": "imageio-ffmpeg",
    "processes": "loky",
    "cluster": "distributed",
}


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports, so that a missing package names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "evenframe").startswith("evenframe") or "pip install" in str(error):
            raise
        raise ModuleNotFoundError(
            f"this part of evenframe needs {error.name}, from the extra [{extra}]: "
            f"run pip install {PACKAGES[extra]}",
            name=error.name,
        ) from None
