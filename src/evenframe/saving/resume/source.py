"""Find a function's syntax tree."""

import __future__

import ast
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from evenframe.saving.resume.state import AWAITABLE_GENERATOR, BUNDLED, STARTED, NotResumable
from evenframe.saving.resume.tree import mangled

Definition = ast.FunctionDef | ast.AsyncFunctionDef


def definition(code: CodeType, namespace: dict[str, Any]) -> tuple[Definition, str]:
    """The function's tree, which is the caller's to change, and the class it is written in."""
    where = f"{code.co_filename}, line {code.co_firstlineno}: {code.co_qualname}"
    if code.co_name == "<lambda>":
        raise NotResumable(f"{where} cannot be resumed. Write it with `def`.")
    found_text = False
    for text in _texts(code, namespace):
        found_text = found_text or bool(text)
        found = _definitions(text).get((code.co_name, code.co_firstlineno))
        if found and _agrees(*found, code) and not _edited(text, code):
            return _copy(found[0]), found[1]
    if getattr(sys, "frozen", False):
        fix = (
            "A frozen game must carry that source. Copy the file into the game, as "
            f"{_bundled(code.co_filename)}"
        )
    elif found_text:
        fix = "The file has changed since it was loaded. Start the game again"
    else:
        fix = (
            "Put the function in a .py file. For text that you run with exec(), give compile() "
            "the path of a file that holds it, or enter it in linecache.cache"
        )
    raise NotResumable(f"{where}() cannot be made resumable without its source. {fix}.")


def _bundled(filename: str) -> str:
    folder = getattr(sys, "_MEIPASS", os.path.dirname(sys.executable))
    inside = os.path.basename(filename) if os.path.isabs(filename) else filename
    return os.path.join(folder, BUNDLED, inside)


def _texts(code: CodeType, namespace: dict[str, Any]) -> Iterator[str]:
    """Each text that may hold the function. Doctests and notebooks put theirs in `linecache`."""
    name = code.co_filename
    if getattr(sys, "frozen", False):
        yield "".join(linecache.getlines(_bundled(name)))
    yield "".join(linecache.getlines(name, namespace))
    linecache.checkcache(name)  # a module that was edited and reloaded
    yield "".join(linecache.getlines(name, namespace))
    if by_code := getattr(linecache, "_getlines_from_code", None):  # the prompt, from Python 3.13
        yield "".join(by_code(code))
    if name == "<string>" and sys.argv[:1] == ["-c"]:
        yield sys.orig_argv[-len(sys.argv)]
    if name == "<stdin>" and (readline := sys.modules.get("readline")):  # the older prompt
        count = readline.get_current_history_length()
        lines = [readline.get_history_item(i) or "" for i in range(max(count - 200, 1), count + 1)]
        for start in reversed(range(len(lines))):
            yield "\n".join(lines[start:])


@lru_cache(maxsize=4)  # a module's functions are decorated one after another
def _definitions(text: str) -> dict[tuple[str, int], tuple[Definition, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Python gave them when it loaded the file
            stack: list[tuple[ast.AST, str]] = [(ast.parse(text), "")]
    except (SyntaxError, ValueError):
        return {}
    found = {}
    while stack:
        node, owner = stack.pop()
        if isinstance(node, Definition):
            first = min(part.lineno for part in [node, *node.decorator_list])
            found[node.name, first] = node, owner
        elif isinstance(node, ast.ClassDef):
            owner = node.name
        children = ast.iter_child_nodes(node)
        stack += [(child, owner) for child in children if not isinstance(child, ast.expr)]
    return found


def _agrees(node: Definition, owner: str, code: CodeType) -> bool:
    """Whether this text can be that of the code. Import hooks, such as pytest's, may add to it."""
    spelt = {
        mangled(getattr(inner, field), owner)
        for inner in ast.walk(node)
        for field in ("id", "arg", "name", "asname", "rest")
        if isinstance(getattr(inner, field, None), str)
    }
    spelt |= {name.partition(".")[0] for name in spelt}
    arguments = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    count = code.co_argcount + code.co_kwonlyargcount
    parameters = tuple(mangled(argument.arg, owner) for argument in arguments)
    variables = filter(str.isidentifier, code.co_varnames)
    return code.co_varnames[:count] == parameters and spelt.issuperset(variables)


def _edited(text: str, code: CodeType) -> bool:
    """Whether the file was written while the game ran, and gives other code than was loaded."""
    try:
        if os.path.getmtime(code.co_filename) < STARTED or "@pytest_ar" in code.co_names:
            return False
    except (OSError, ValueError):
        return False
    flags = code.co_flags & __future__.annotations.compiler_flag
    plain = code.replace(co_flags=code.co_flags & ~AWAITABLE_GENERATOR)  # `types.coroutine` adds it
    return plain not in _compiled(text, flags)


@lru_cache(maxsize=4)
def _compiled(text: str, flags: int) -> list[CodeType]:
    with warnings.catch_warnings(action="ignore"):
        codes = [compile(text, "", "exec", flags, dont_inherit=True)]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return codes


def _copy(node: Any) -> Any:
    if isinstance(node, list):
        return [_copy(item) for item in node]
    if not isinstance(node, ast.AST):
        return node
    made = ast.AST.__new__(type(node))
    vars(made).update({name: _copy(value) for name, value in vars(node).items()})
    return made
