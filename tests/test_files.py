import errno
import os
import stat
import subprocess
import sys

import pytest

from evenframe import _files as files

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")


def stream(path, data, **settings):
    with files.open_stream(path, data[:1], **settings) as file:
        file.write(data[1:])
        files.sync(file)


def whole(path, data, **settings):
    with files.whole_file(path, **settings) as file:
        file.write(data)


writers = pytest.mark.parametrize("write", [files.write_whole, stream])


@writers
@pytest.mark.parametrize("name", ["a", "지도 é.save", "n" * 120])
def test_a_file_is_made_and_replaced_and_nothing_else_is_left(tmp_path, write, name):
    write(tmp_path / name, b"the first\r\n\n")
    assert (tmp_path / name).read_bytes() == b"the first\r\n\n"
    write(str(tmp_path / name), b"next")
    assert (tmp_path / name).read_bytes() == b"next"
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path, error):
    path = tmp_path / "save"
    path.write_bytes(b"old")
    with pytest.raises(type(error)), files.whole_file(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
        raise error
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["save"])


@writers
def test_a_disk_that_fails_to_sync_costs_nothing_and_is_named(tmp_path, monkeypatch, write):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "full")

    path = tmp_path / "save"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full") as caught:
        write(path, b"new")
    assert (caught.value.filename, path.read_bytes()) == (str(path), b"old")


@pytest.mark.parametrize("write", [whole, stream])
def test_without_overwrite_only_a_new_name_is_taken(tmp_path, write):
    write(tmp_path / "a", b"one", overwrite=False)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write(tmp_path / "a", b"two", overwrite=False)
    assert ((tmp_path / "a").read_bytes(), os.listdir(tmp_path)) == (b"one", ["a"])


def test_without_overwrite_a_file_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(FileExistsError), files.whole_file(tmp_path / "a", overwrite=False):
        (tmp_path / "a").write_bytes(b"theirs")
    assert (tmp_path / "a").read_bytes() == b"theirs"


@pytest.mark.parametrize("write", [files.write_whole, stream, lambda p, _: files.check_writable(p)])
def test_a_folder_and_a_missing_folder_are_refused_by_the_name_given(tmp_path, write):
    with pytest.raises(IsADirectoryError, match="is a folder"):
        write(tmp_path, b"x")
    for name in (str(tmp_path / "no" / "a"), str(tmp_path / "no") + os.sep, ""):
        with pytest.raises(FileNotFoundError) as caught:
            write(name, b"x")
        assert caught.value.filename == name
    with pytest.raises(FileNotFoundError, match="make the folder first"):
        write(tmp_path / "no" / "a", b"x")
    assert os.listdir(tmp_path) == []


def test_checking_changes_no_file(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    files.check_writable(tmp_path / "old")
    files.check_writable(tmp_path / "new")
    assert ((tmp_path / "old").read_bytes(), os.listdir(tmp_path)) == (b"old", ["old"])


@posix
@writers
def test_a_link_is_followed_even_to_a_file_that_is_yet_to_be(tmp_path, write):
    (tmp_path / "link").symlink_to("real")
    for data in (b"first", b"second"):
        write(tmp_path / "link", data)
        assert (tmp_path / "link").is_symlink()
        assert (tmp_path / "real").read_bytes() == data


@posix
@writers
def test_permissions_are_kept_and_a_new_file_gets_the_usual_ones(tmp_path, write):
    (tmp_path / "usual").touch()
    write(tmp_path / "a", b"x")
    assert (tmp_path / "a").stat().st_mode == (tmp_path / "usual").stat().st_mode
    (tmp_path / "a").chmod(0o640)
    write(tmp_path / "a", b"y")
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o640


@posix
@writers
def test_a_pipe_is_refused_and_stays_a_pipe(tmp_path, write):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="is a pipe or a device"):
        write(pipe, b"lost")
    assert pipe.is_fifo()


@writers
@pytest.mark.parametrize("locked", ["folder", "folder/save"])
def test_what_is_read_only_is_refused_and_the_old_file_stays(tmp_path, monkeypatch, write, locked):
    (path := tmp_path / "folder/save").parent.mkdir()
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda name, _: not name.samefile(tmp_path / locked))
    with pytest.raises(PermissionError, match="read-only"):  # root may write anywhere
        write(path, b"new")
    assert path.read_bytes() == b"old"


def test_the_next_write_tidies_up_after_a_game_that_was_killed(tmp_path):
    code = (
        "import os, sys; from evenframe import Loop, saving\n"
        "os.fsync = lambda _: os._exit(1); saving.save(Loop(), [], sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a"], timeout=60)
    files.write_whole(tmp_path / "b", b"another file")
    assert len(os.listdir(tmp_path)) == 2
    files.write_whole(tmp_path / "a", b"x")
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]


@posix
def test_a_private_file_is_for_its_owner_alone(tmp_path):
    (tmp_path / "a").touch(0o644)
    stream(tmp_path / "a", b"secret", private=True)
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600
