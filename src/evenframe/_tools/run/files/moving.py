"""Moving a game into its private copy: its working folder, its home, and its modules' `__file__`.

Code still comes from the real files. So tracebacks and breakpoints name those, and nothing that a
recording has put into the copy can be imported.
"""

import ast
import bdb
import inspect
import os
import pkgutil
import site
import sys
import tempfile
from contextlib import suppress
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from typing import Any

from evenframe._tools.run.files.private import PrivateCopy
from evenframe._tools.run.files.uses import FileUse, is_unwatched, unwatched
from evenframe._tools.run.patching import Function, replace, when_found, when_imported

_FOLDERS = (
    *("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR", "TEMP", "TMP", "PWD"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
)
_LITERAL = (
    *(ast.Module, ast.Expr, ast.Assign, ast.Name, ast.expr_context, ast.Constant),
    *(ast.Tuple, ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.unaryop),
)


def move_into(copy: PrivateCopy) -> None:
    """Fill the copy with the game's folders, and lead every usual way of finding a file there."""

    def private(real: str) -> str:
        place = copy.place(os.path.abspath(real))
        with unwatched():
            copy.use(place, FileUse.READ)
            os.makedirs(place, exist_ok=True)
        return place

    def data_folder(real: Function, *args: Any, **options: Any) -> str:
        """On Windows and macOS, SDL finds it without the variables."""
        return os.path.join(private(real(*args, **options)), "")

    def at_home(real: Function) -> None:
        """The user's own fonts are found by a program that looks in the home folder."""
        os.environ.update(outside)
        try:
            real()
        finally:
            os.environ.update(inside)

    def on_pygame(pygame: Any) -> None:
        replace(getattr(pygame, "system", None), "get_pref_path", data_folder)
        replace(sys.modules.get("pygame.sysfont"), "initsysfonts", at_home)

    names = copy.names
    for folder in names.folders:
        copy.use(copy.place(folder), FileUse.WHOLE)
    # The display's key and a child process's packages are in the real home folder.
    if os.path.exists(key := os.path.join(names.home, ".Xauthority")):
        os.environ.setdefault("XAUTHORITY", key)
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())
    outside = {"HOME": names.home, "TMPDIR": tempfile.gettempdir()}
    outside |= {name: os.environ[name] for name in _FOLDERS if os.environ.get(name)}
    inside = {name: private(path) for name, path in outside.items()}
    os.environ.update(inside)
    tempfile.tempdir = None
    os.chdir(private(names.start))
    when_imported("pygame", on_pygame)
    _import_real_code(copy)
    _refuse_brought_code(copy)


def _import_real_code(copy: PrivateCopy) -> None:
    def real_finder(entry: str) -> Any:
        path = os.path.abspath(entry)
        if not copy.holds(path) or (finder := pkgutil.get_importer(copy.real(path))) is None:
            raise ImportError
        return finder

    def real_code(get_code: Function, loader: SourceFileLoader, name: str) -> Any:
        path = copy.real(os.path.abspath(loader.path))
        return get_code(SourceFileLoader(loader.name, path), name)

    def placed(path: str) -> str:
        return copy.place(path) if copy.names.is_in_game(path) else path

    def place_bare_folder(find_spec: Function, *request: Any) -> Any:
        if (spec := find_spec(*request)) is not None and spec.loader is None:  # no __init__.py
            spec.submodule_search_locations = list(map(placed, spec.submodule_search_locations))
        return spec

    def place_module(spec: ModuleSpec, path: Any) -> None:
        """If a module is the game's, it seems to be in the copy."""
        if spec.origin is None or not isinstance(spec.loader, SourceFileLoader):
            return
        folders = spec.submodule_search_locations or []
        found_in = copy.place(os.path.dirname(folders[0] if folders else spec.origin))
        if copy.names.is_in_game(spec.origin) or found_in in map(os.path.abspath, path):
            spec.origin = spec.loader.path = copy.place(spec.origin)
            folders[:] = map(copy.place, folders)

    sys.dont_write_bytecode = True
    sys.path_hooks.insert(0, real_finder)
    sys.path_importer_cache.clear()
    when_found(place_module)
    replace(FileFinder, "find_spec", place_bare_folder)
    replace(inspect, "getfile", lambda real, item: placed(real(item)))
    replace(SourceFileLoader, "get_code", real_code)
    replace(bdb.Bdb, "canonic", lambda real, debugger, name: copy.real(real(debugger, name)))


def _refuse_brought_code(copy: PrivateCopy) -> None:
    """Games read their saves with `eval` and `exec`. That may give values, and do nothing else."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event != "compile" or not isinstance(args[0], bytes) or is_unwatched():
            return
        if any(args[0].split() == content.split() for content in copy.brought):
            with unwatched(), suppress(SyntaxError):
                if not all(isinstance(n, _LITERAL) for n in ast.walk(ast.parse(args[0].strip()))):
                    copy.refuse("run a file from the recording as code")

    sys.addaudithook(audit)
