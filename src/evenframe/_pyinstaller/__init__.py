"""What PyInstaller cannot see by itself. It finds this through an entry point."""

from pathlib import Path

_TOOLS = {"__main__", "_pyinstaller", "_tools", "demo"}


def hook_folders() -> list[str]:
    """Return where the hook is."""
    return [str(Path(__file__).parent)]


def library_modules() -> list[str]:
    """Return all that a game may reach after a bare `import evenframe`."""
    package = Path(__file__).parents[1]
    paths = (path.relative_to(package).with_suffix("").parts for path in package.rglob("*.py"))
    names = (".".join(["evenframe", *parts]) for parts in paths if parts[0] not in _TOOLS)
    return sorted(name.removesuffix(".__init__") for name in names if "_dask_" not in name)
