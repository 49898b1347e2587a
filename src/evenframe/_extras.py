"""Errors for optional packages that are not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports, so that a missing package names the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "evenframe").startswith("evenframe") or "pip install" in str(error):
            raise
        raise ModuleNotFoundError(
            f'this part of evenframe needs {error.name}: run pip install "evenframe[{extra}]"',
            name=error.name,
        ) from None
