import re
import tomllib
from pathlib import Path

import pytest

from evenframe._extras import PACKAGES, needs_extra

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = PROJECT["project"]["optional-dependencies"]


def packages(extra):
    for requirement in EXTRAS[extra]:
        name, inner = re.match(r"([\w-]+)(?:\[(.*)\])?", requirement).groups()
        if name == "evenframe":
            for other in inner.split(","):
                yield from packages(other)
        else:
            yield name


def test_each_hint_names_the_packages_of_its_extra():
    assert {
        extra: " ".join(packages(extra)) for extra in EXTRAS.keys() - {"all", "test"}
    } == PACKAGES


def test_a_hint_is_given_once_and_by_the_part_that_lacks_the_package():
    with pytest.raises(ModuleNotFoundError) as raised, needs_extra("run"), needs_extra("video"):
        import no_such_encoder  # noqa: F401
    assert raised.value.name == "no_such_encoder"
    assert str(raised.value) == (
        "this part of evenframe needs no_such_encoder, from the extra [video]: "
        "run pip install imageio-ffmpeg"
    )
