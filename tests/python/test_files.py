"""`Tree.save` is the one function that writes a file."""

import os
import resource

import pytest

import sumscope


@pytest.fixture(scope="module")
def tree():
    return sumscope.probe(sum, 10).tree


def test_a_failed_write_keeps_the_old_file(tree, tmp_path):
    path = tmp_path / "tree.json"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        with pytest.raises(OSError, match=r"File too large: .*tree\.json"):
            tree.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("missing/x", "No such file"), (".", "directory"), ("/dev/full", "No space")],
)
def test_an_error_names_the_path_and_the_cause(tree, tmp_path, name, cause):
    with pytest.raises(OSError, match=cause) as failure:
        tree.save(tmp_path / name)
    assert failure.value.filename == str(tmp_path / name)
    assert not os.listdir(tmp_path)


def test_a_link_and_permissions_stay(tree, tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    tree.save(tmp_path / "link")
    assert (tmp_path / "real").read_text() == tree.to_json()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
