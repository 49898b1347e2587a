"""Each folder here was made with a release, and is never made again.

If a test in this folder fails, the library has broken a promise: mend the library.
"""

import hashlib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HASHES = {
    "recording_2": "749ddab4a4efc860bf641df763efe67f3c8bee39d5ad1d55ab2b04130d9dc110",
    "recording_3": "fc24a4abdcf3a8a04c195fbda7641a6f2680852d6c105913b9c44adfedbcb991",
    "release_1": "be16f2ee9d7a0361d2a078070af648a2fff61e0effd33e1c5198fa44aa7f17ff",
    "release_1_order": "167807f1dcec8c5bce1b60a560304f7283ba70c3af81e255badeb66624d5f59a",
    "release_2": "5a98960569b2fdbe11ce184f1fd46442b44d13b0bfac5841d9a866e5b055e7ae",
    "save_1": "e9f108865b403a6d35e7ef4885f2e01ad3d9fbb78007c5eb7be3fd0820d73834",
}


@pytest.mark.parametrize("folder", [path.name for path in HERE.glob("[!._]*") if path.is_dir()])
def test_no_frozen_file_was_changed_added_or_lost(folder):
    files = sorted((HERE / folder).glob("[!._]*"), key=lambda path: path.name)
    whole = b"".join(path.name.encode() + path.read_bytes() for path in files)
    assert hashlib.sha256(whole).hexdigest() == HASHES[folder]
