"""The code in the READMEs and the manual, and every example that needs no engine, runs."""

import os
import re
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
    if BLOCK.search(page.read_text(encoding="utf-8"))
    and page.name not in ("tutorial.md", "api.md")  # see test_tutorial.py, and the doctests
]
HEADLESS = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy", "MPLBACKEND": "Agg"}

# A reader would press a key, and then close the window. Here those events take turns in the queue.
CLOSE_THE_WINDOW = """
import itertools, pygame
def _get(*args, _real=pygame.event.get, _count=itertools.count(1), **options):
    look = next(_count) % 30
    if look == 15:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_F5))
    if look == 20:
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_F9))
    if look == 0:
        pygame.event.post(pygame.event.Event(pygame.QUIT))
    return _real(*args, **options)
pygame.event.get = _get
"""


def run(script, folder):
    command = [sys.executable, "-W", "error::RuntimeWarning", str(script)]
    env = {**os.environ, **HEADLESS}
    ended = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    code = "\n".join(textwrap.dedent(block) for _, block in blocks) + "\nprint('the end')"
    script = tmp_path / "page.py"
    script.write_text(CLOSE_THE_WINDOW * ("pygame.event" in code) + code, encoding="utf-8")
    printed = run(script, tmp_path)
    assert "the end" in printed
    assert "Cannot load" not in printed


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_says_what_happened(example, tmp_path):
    assert run(example, tmp_path).strip()


def test_the_readmes_example_is_under_25_lines():
    _, first = BLOCK.search((ROOT / "README.md").read_text(encoding="utf-8")).groups()
    assert "pygame" in first
    assert len(first.splitlines()) < 25


@pytest.mark.parametrize("readme", ["README.md", "README.ko.md"])
def test_a_readme_links_every_page_and_nothing_that_is_missing(readme):
    linked = set(re.findall(r"\]\(([^)#]+)", (ROOT / readme).read_text(encoding="utf-8")))
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()
    assert [path for path in linked if not (ROOT / path).exists()] == []


def test_the_manual_links_every_example():
    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))
    examples = [path.relative_to(ROOT) for path in ROOT.glob("examples/**/*.py")]
    programs = [path.as_posix() for path in examples if "lantern" not in path.parts]
    assert programs
    assert [path for path in programs if f"](../{path})" not in text] == []


def test_a_message_or_a_docstring_names_only_pages_that_exist():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("src/**/*.py"))
    named = set(re.findall(r"docs/[\w/-]+\.md", source))
    assert "docs/jobs.md" in named
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_the_table_of_extras_has_every_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = set(project["optional-dependencies"]) - {"test"}
    for page in ("README.md", "README.ko.md", "docs/index.md"):
        text = (ROOT / page).read_text(encoding="utf-8")
        cells = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", text, re.MULTILINE)
        assert set(re.findall(r"`(\w+)`", " ".join(cells))) == extras
