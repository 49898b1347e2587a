"""Installed outside the checkout, `evenframe[all]` runs the demo."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(source, tmp_path):
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True)
        requirement = f"{next(tmp_path.glob('*.whl'))}[all]"
    else:
        requirement = f"evenframe[all] @ git+{ROOT.as_uri().replace(':///', '://localhost/')}"
    venv.create(tmp_path / "home", with_pip=True)
    scripts = tmp_path / "home" / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([scripts / "pip", "install", "-q", requirement], check=True)

    flags = ["--headless", "--json", "--seconds", "2", "--agents", "200", "--screenshot", "a.png"]
    output = subprocess.check_output([scripts / "evenframe", "demo", *flags], cwd=tmp_path)
    assert json.loads(output)["paths_found"] > 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("home/**/site-packages/evenframe/py.typed"))
