"""Which locals a function may read before it sets them, if it goes on from a given wait."""

import ast
from typing import Any

from evenframe.saving.resume.tree import COMPREHENSIONS, SCOPES, Block, WaitNode, bound, mangled

Names = frozenset[str]
_NONE: Names = frozenset()


def needs(body: Block, owner: str, wait: int, names: Names) -> set[str]:
    """Follow the flattened code, with the set of those `names` that may be unset at each point.

    In doubt, a name counts as needed: an error on loading is better than one in the game.
    """
    needed: set[str] = set()
    seen: list[Names] = []  # every such set so far, for the places that a jump or an error reaches

    def since(start: int) -> Names:
        return _NONE.union(*seen[start:])

    def run(node: Any, unset: Names) -> Names:
        if isinstance(node, list):
            for item in node:
                unset = run(item, unset)
            return unset
        if not isinstance(node, ast.AST):
            return unset
        unset = step(node, unset)
        if isinstance(node, ast.stmt):
            seen.append(unset)
        return _NONE if isinstance(node, ast.Return | ast.Raise) else unset

    def read(node: ast.AST, unset: Names) -> None:
        used = [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and not bound(n)]
        needed.update(unset.intersection(mangled(name, owner) for name in used))

    def step(node: Any, unset: Names) -> Names:
        start = len(seen)
        if isinstance(node, WaitNode):
            unset = run(node.value, unset)
            if node.number == wait:
                unset = names
                seen.append(unset)
            return run(node.targets, unset)
        if isinstance(node, ast.If | ast.IfExp):
            unset = run(node.test, unset)
            return run(node.body, unset) | run(node.orelse, unset)
        if isinstance(node, ast.BoolOp):
            unset = run(node.values[0], unset)
            run(node.values[1:], unset)
            return unset
        if isinstance(node, ast.While | ast.For):
            head = node.test if isinstance(node, ast.While) else node.target
            unset = run(getattr(node, "iter", None), unset)
            for _ in range(2):
                unset |= run(node.body, run(head, unset)) | since(start)
            return run(node.orelse, unset) | unset
        if isinstance(node, ast.Try | ast.TryStar):
            done = run(node.body, unset)
            failed = unset | since(start)
            ends = [run(handler, failed) for handler in node.handlers] + [run(node.orelse, done)]
            run(node.finalbody, unset | since(start))
            return run(node.finalbody, _NONE.union(*ends))
        if isinstance(node, ast.Match):
            unset = run(node.subject, unset)
            return unset.union(*(run(case, unset) for case in node.cases))
        if isinstance(node, ast.Assign | ast.NamedExpr):
            targets = node.targets if isinstance(node, ast.Assign) else node.target
            return run(targets, run(node.value, unset))
        if isinstance(node, ast.AugAssign):
            read(ast.Name(getattr(node.target, "id", ""), ast.Load()), unset)
        if isinstance(node, (*SCOPES, *COMPREHENSIONS, ast.Name)):
            read(node, unset)
        unset = unset.difference(mangled(name, owner) for name in bound(node))
        if isinstance(node, (*SCOPES, *COMPREHENSIONS)):
            return unset
        return run(list(ast.iter_child_nodes(node)), unset)

    run(body, _NONE)
    return needed
