"""What is in `release_1/` was made with release 1 (commit 74bdd9d), and is never made again.

If a test in this folder fails, the library has broken a promise: mend the library. A later release
gets a folder of its own.
"""

import hashlib
from pathlib import Path

HERE = Path(__file__).parent
LIST_HASH = "8a39234495179d417d64a110a026096f32f3c3bf2446a22513bdfd4f08001b0b"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_no_frozen_file_was_changed_added_or_lost():
    assert sha256(HERE / "release_1.sha256") == LIST_HASH
    lines = (HERE / "release_1.sha256").read_text(encoding="ascii").splitlines()
    found = {path.name: sha256(path) for path in (HERE / "release_1").glob("[!._]*")}
    assert found == {name: pinned for pinned, name in map(str.split, lines)}
