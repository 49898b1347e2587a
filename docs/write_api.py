"""Write api.md from the signatures and docstrings in the source: `python docs/write_api.py`.

It reads the source and imports none of it, so it needs no extra, and every Python writes the same.
"""

import ast
import functools
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "api.md"
PINNED = ROOT / "tests" / "public_api.txt"
WIDTH = 96
INTRODUCTION = """\
# API reference

These are all the public names. Whatever begins with an underscore may change. A class that is shown
without arguments is one that you are handed, and do not make. `Scope` is a `Schedule` or a `Group`.

The page is written from the source by `python docs/write_api.py`."""
PROTOCOLS = {
    "__aiter__": "async for ... in {}",
    "__await__": "await {}",
    "__enter__": "with {}",
    "__iter__": "for ... in {}",
    "__len__": "len({})",
}
_SECTION = re.compile(r"^(Args|Attributes|Raises):\n((?: +.*\n?)+)", re.MULTILINE)
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class Definition(NamedTuple):
    """A statement that gives a name its meaning."""

    module: str
    node: ast.stmt
    doc: str
    settable: bool = False


# Reading the source


@functools.cache
def parse(module: str) -> ast.Module:
    path = ROOT.joinpath("src", *module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return ast.parse(file.read_text(encoding="utf-8"))


def defined(module: str, body: list[ast.stmt]) -> dict[str, Definition]:
    """Return what some statements define, with the docstring in or after each."""
    found: dict[str, Definition] = {}
    for node, following in itertools.zip_longest(body, body[1:]):
        match node, following:
            case ast.FunctionDef(decorator_list=[ast.Attribute(attr="setter")]), _:
                found[node.name] = found[node.name]._replace(settable=True)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef(), _:
                found[node.name] = Definition(module, node, ast.get_docstring(node) or "")
            case ast.Assign(targets=[ast.Tuple()]), _:
                continue  # has no docstring, so it is private
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target), _:
                said = getattr(getattr(following, "value", None), "value", None)
                is_doc = isinstance(following, ast.Expr) and isinstance(said, str)
                doc = inspect.cleandoc(said) if is_doc else ""
                found.setdefault(ast.unparse(target), Definition(module, node, doc))
    return found


@functools.cache
def find(module: str, name: str) -> Definition | None:
    """Follow a name through evenframe's imports, to where it is defined."""
    if here := defined(module, parse(module).body).get(name):
        return here
    for node in parse(module).body:
        for each in node.body if isinstance(node, ast.If | ast.With) else [node]:
            if isinstance(each, ast.ImportFrom) and each.module.startswith("evenframe"):
                for alias in each.names:
                    if name == (alias.asname or alias.name):
                        return find(each.module, alias.name)
    return None


@functools.cache
def pinned() -> dict[str, bool]:
    """Return the full name of all that is promised, and whether users call it."""
    lines = PINNED.read_text(encoding="utf-8").replace(" (settable)", "").splitlines()
    return {line.partition("(")[0]: "(" in line for line in lines}


@functools.cache
def exports() -> dict[str, list[str]]:
    """Return the public names of each public module, in the order of the pinned list."""
    owners = dict.fromkeys(path.rpartition(".")[0] for path in pinned())
    modules = [owner for owner in owners if owner not in pinned()]
    return {module: ast.literal_eval(find(module, "__all__").node.value) for module in modules}


def is_public(name: str) -> bool:
    return any(name in names for names in exports().values())


def members(cls: Definition) -> dict[str, Definition]:
    """Return a class's own members, and then those of its private bases."""
    found = defined(cls.module, cls.node.body)
    if "__init__" in found:
        for name, each in defined(cls.module, found["__init__"].node.body).items():
            if name.startswith("self.") and each.doc:
                found.setdefault(name.removeprefix("self."), each)
    for base in map(ast.unparse, cls.node.bases):
        if not is_public(base) and (parent := find(cls.module, base.partition("[")[0])):
            found |= {name: each for name, each in members(parent).items() if name not in found}
    return found


# Signatures


def spelled_out(module: str, annotation: ast.expr) -> str:
    """Return a type, with what each private alias in it stands for."""

    def meaning(word: re.Match[str]) -> str:
        match alias := None if is_public(word[0]) else find(module, word[0]):
            case Definition(node=ast.Assign(value=ast.Subscript() | ast.BinOp() as value)):
                return spelled_out(alias.module, value)
        return word[0]

    quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    text = annotation.value if quoted else ast.unparse(annotation)
    return re.sub(r"(?<![\w.'])[A-Z_]\w*", meaning, text).replace("'", '"')


def default_of(module: str, value: ast.expr) -> str:
    """Return a default, with its value in place of a constant's private name."""
    if isinstance(value, ast.Name) and (constant := find(module, value.id)):
        return default_of(constant.module, getattr(constant.node, "value", ast.Constant(...)))
    return ast.unparse(value).replace("'", '"').replace(" ** ", "**")


def parameter(module: str, name: str, kind: ast.expr | None, default: ast.expr | None) -> str:
    typed = name if kind is None else f"{name}: {spelled_out(module, kind)}"
    return typed if default is None else f"{typed} = {default_of(module, default)}"


def parameters(function: Definition) -> Iterator[str]:
    module, given = function.module, function.node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    for each, default in zip(positional, defaults, strict=True):
        if each.arg != "self":
            yield parameter(module, each.arg, each.annotation, default)
            if [each] == given.posonlyargs[-1:]:
                yield "/"
    if given.vararg and not given.vararg.arg.startswith("_"):
        yield parameter(module, f"*{given.vararg.arg}", given.vararg.annotation, None)
    elif given.kwonlyargs:
        yield "*"
    for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield parameter(module, each.arg, each.annotation, default)
    if given.kwarg:
        yield parameter(module, f"**{given.kwarg.arg}", given.kwarg.annotation, None)


def constructor(cls: Definition) -> Iterator[str]:
    """Yield the parameters of `__init__`, or else the fields of a dataclass."""
    if init := members(cls).get("__init__"):
        yield from parameters(init)
        return
    if any("kw_only=True" in ast.unparse(each) for each in cls.node.decorator_list):
        yield "*"
    for node in cls.node.body:
        if isinstance(node, ast.AnnAssign):
            yield parameter(cls.module, ast.unparse(node.target), node.annotation, node.value)


def call(name: str, given: list[str], result: str = "") -> str:
    line = f"{name}({', '.join(given)}){result}"
    if len(line) > WIDTH:
        line = f"{name}(\n" + "".join(f"    {each},\n" for each in given) + f"){result}"
    return f"```py\n{line}\n```"


def signature(name: str, function: Definition) -> str:
    result = spelled_out(function.module, function.node.returns)
    waits = "async " * isinstance(function.node, ast.AsyncFunctionDef)
    return call(waits + name, list(parameters(function)), f" -> {result}" * (result != "None"))


# The page


def prose(doc: str) -> str:
    """Return a docstring as Markdown."""

    def as_list(section: re.Match[str]) -> str:
        items = re.sub(r"(?m)^([\w*]+): ", r"- `\1`: ", textwrap.dedent(section[2]))
        label = "Arguments" if section[1] == "Args" else section[1]
        return f"{label}:\n\n" + re.sub(r"(?m)^ +", "  ", items)

    return _EXAMPLE.sub(r"```pycon\n\g<0>\n```", _SECTION.sub(as_list, doc))


def item(head: str, doc: str) -> str:
    return f"- {head}:\n{textwrap.indent(prose(doc), '    ')}" if doc else f"- {head}"


def attribute(name: str, member: Definition) -> str:
    """Return an item of a class's list of attributes."""
    kind = getattr(member.node, "annotation", None) or getattr(member.node, "returns", None)
    notes = [f"`{spelled_out(member.module, kind)}`"] if kind else []
    notes += ["can be set"] * member.settable
    return item(f"**`{name}`**" + f" ({', '.join(notes)})" * bool(notes), member.doc)


def class_parts(path: str, cls: Definition) -> Iterator[str]:
    name = path.rpartition(".")[2]
    if pinned().get(path):
        yield call(name, list(constructor(cls)))
    yield prose(cls.doc)
    for base in map(ast.unparse, cls.node.bases):
        if is_public(base):
            yield f"It also has all that [`{base}`](#{anchor('evenframe', base)}) has."
        elif base.endswith(("Error", "Exception", "Warning")):
            yield f"It is a kind of `{base}`."
    attributes, methods = [], []
    for word, member in members(cls).items():
        if word.startswith("_") and word not in PROTOCOLS:
            continue
        is_function = isinstance(member.node, ast.FunctionDef | ast.AsyncFunctionDef)
        if word in PROTOCOLS:
            instance = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
            attributes.append(item(f"**`{PROTOCOLS[word].format(instance)}`**", member.doc))
        elif is_function and "property" not in str([*map(ast.unparse, member.node.decorator_list)]):
            methods += [f"#### {name}.{word}", signature(word, member), prose(member.doc)]
        else:
            attributes.append(attribute(word, member))
    yield from ["It has:"] * bool(attributes) + attributes + methods


def parts() -> Iterator[str]:
    yield INTRODUCTION
    homes: dict[ast.stmt, str] = {}
    yield "| Module | Names |\n|---|---|\n" + "\n".join(
        f"| [`{module}`](#{module.replace('.', '')}) | "
        + ", ".join(f"[`{name}`](#{anchor(module, name)})" for name in names)
        + " |"
        for module, names in exports().items()
    )
    for module, names in exports().items():
        yield f"## {module}"
        yield prose(ast.get_docstring(parse(module)) or "")
        for name in names:
            found = find(module, name)
            yield f"### {title(module, name)}"
            if (home := homes.setdefault(found.node, module)) != module:
                yield f"The same as [`{home}.{name}`](#{anchor(home, name)})."
            elif isinstance(found.node, ast.ClassDef):
                yield from class_parts(f"{module}.{name}", found)
            elif isinstance(found.node, ast.FunctionDef):
                yield from (signature(name, found), prose(found.doc))
            else:
                yield prose(found.doc)


def title(module: str, name: str) -> str:
    """Return a heading. Links ignore case, so the word "class" tells `Plan` from `plan`."""
    return "class " * isinstance(find(module, name).node, ast.ClassDef) + f"{module}.{name}"


def anchor(module: str, name: str) -> str:
    return title(module, name).replace(".", "").replace(" ", "-").lower()


def page() -> str:
    """Return the whole reference."""
    return "\n\n".join(part.rstrip() for part in parts() if part) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
