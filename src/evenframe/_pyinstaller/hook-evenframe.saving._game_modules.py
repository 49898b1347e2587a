"""PyInstaller's hook: it mixes the game's modules with all others, so a list names them."""

from pathlib import Path
from typing import Any

from PyInstaller.config import CONF  # type: ignore[import-untyped]

from evenframe.saving._game_modules import FROZEN_LIST, lies_beside


def hook(api: Any) -> None:
    nodes = [(type(node).__name__, node) for node in api.module_graph.iter_graph()]
    scripts = [node.filename for kind, node in nodes if kind == "Script"]
    names = [
        node.identifier
        for kind, node in nodes
        if kind in ("SourceModule", "Package") and lies_beside(node.filename, scripts)
    ]
    listing = Path(CONF["workpath"], FROZEN_LIST)
    listing.write_text("\n".join(sorted(names)), encoding="utf-8")
    api.add_datas([(str(listing), ".")])
