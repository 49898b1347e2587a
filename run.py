"""Run the demo or the tests on a machine that has only Python.

    python run.py demo [flags]     any other evenframe command works too
    python run.py test [flags]     the quick tests, with pytest's flags; -m slow runs the others

The first run makes a virtual environment in .venv, and installs the project there.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PYTHON = str(HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def install(extras: str) -> None:
    """Install once, and again when the requirements change. Only errors and news go to stderr."""
    stamp = HOME / f"installed {extras}"
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted += os.fsencode(ROOT)
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing evenframe[{extras}] in {HOME} ...", file=sys.stderr)
    pip = [PYTHON, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if not os.path.exists(PYTHON) or subprocess.run([*pip, "-V"], capture_output=True).returncode:
        # A copy of a relocatable Python, such as uv's, cannot find its library. Windows has a
        # launcher for that, and links there need special rights.
        venv.create(HOME, with_pip=True, clear=True, symlinks=os.name != "nt")
    command = [*pip, "install", "-c", "constraints.txt", "-e", f".[{extras}]"]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The installation failed, for the reason that pip gives above.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is what meets an old Python)
        sys.exit(f"evenframe needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] == "test":
        install("all,test")
        quick = ["-m", "not slow"]  # the last -m counts
        child = subprocess.Popen([PYTHON, "-m", "pytest", *quick, *arguments[1:]], cwd=ROOT)
    else:
        install("all")
        child = subprocess.Popen([PYTHON, "-m", "evenframe", *arguments])
    while True:
        try:
            return child.wait()
        except KeyboardInterrupt:  # the child has had it too, and ends in its own way
            continue


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
