"""An MkDocs hook that puts the examples into the site, so that links to them work there too.

A page links to `../examples/x.py`, which is right on a git host but outside the site's folder.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
_TO_AN_EXAMPLE = re.compile(r"\]\(\.\./(examples/[^)]+)\)")
_TO_THE_MANUAL = re.compile(r"\]\(((?:\.\./)+)docs/")
_TO_A_PROGRAM = re.compile(r"(\]\([^):]+\.py)\)")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path in sorted([*ROOT.glob("examples/**/*.py"), *ROOT.glob("examples/**/*.md")]):
        name, text = path.relative_to(ROOT).as_posix(), path.read_text(encoding="utf-8")
        if path.suffix == ".py":
            name, text = f"{name}.md", f"# `{name}`\n\n````python\n{text}````\n"
        files.append(
            File.generated(config, name, content=text, inclusion=InclusionLevel.NOT_IN_NAV)
        )


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = _TO_AN_EXAMPLE.sub(r"](\1)", markdown)
    markdown = _TO_THE_MANUAL.sub(r"](\1", markdown)
    return _TO_A_PROGRAM.sub(r"\1.md)", markdown)
