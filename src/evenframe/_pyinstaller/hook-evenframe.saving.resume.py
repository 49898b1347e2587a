"""PyInstaller's hook: `@resumable` reads source, so the files that use it go into the game."""

import ast
import os
from pathlib import Path
from typing import Any

from evenframe.saving.resume.state import BUNDLED


def _uses_resumable(path: Path) -> bool:
    text = path.read_bytes() if path.suffix in (".py", ".pyw") and path.is_file() else b""
    return b"resumable" in text and any(
        getattr(node, "attr", None) == "resumable"
        or (isinstance(node, ast.alias) and node.name == "resumable")
        or (isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _is_marked(node))
        for node in ast.walk(ast.parse(text))
    )


def _is_marked(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return any(getattr(mark, "id", None) == "resumable" for mark in function.decorator_list)


def hook(api: Any) -> None:
    for module in api.module_graph.iter_graph():
        kind = type(module).__name__
        if kind in ("Script", "SourceModule", "Package") and _uses_resumable(Path(module.filename)):
            parts = [] if kind == "Script" else module.identifier.split(".")
            folders = parts if kind == "Package" else parts[:-1]
            api.add_datas([(module.filename, os.path.join(BUNDLED, *folders))])
