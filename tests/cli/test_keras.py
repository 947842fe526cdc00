"""Keras's archives and sharded weights, on the files of tests/io/make_keras_samples.py."""

import json
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from harness import document, run, skip_without_hdf5

SAMPLES = Path(__file__).parents[1] / "io/samples/keras"


@pytest.fixture(autouse=True, scope="module")
def needs_hdf5():
    skip_without_hdf5()


def members():
    with zipfile.ZipFile(SAMPLES / "first.keras") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezipped(path, changes, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in (members() | changes).items():
            archive.writestr(name, content)
    return path


def listing(path):
    report = document("fingerprint", path)
    return report["digest"], report["tensors"]


@pytest.mark.parametrize("name", ["sharded/model.weights.json", "sharded", "first.keras"])
def test_every_form_has_the_names_and_the_digest_of_the_plain_file(name):
    assert listing(SAMPLES / name) == listing(SAMPLES / "whole.weights.h5")
    assert run("sum", SAMPLES / name).stdout == run("sum", SAMPLES / "whole.weights.h5").stdout


def test_shards_are_identical_to_the_plain_file():
    run("diff", SAMPLES / "sharded/model.weights.json", SAMPLES / "whole.weights.h5")


def test_a_change_in_a_shard_shows_through_the_index_and_the_folder(tmp_path):
    copy = shutil.copytree(SAMPLES / "sharded", tmp_path / "copy")
    run("diff", SAMPLES / "sharded", copy)
    shard = copy / "model_00000.weights.h5"
    kernel = np.load(SAMPLES / "kernel.npy")
    shard.write_bytes(shard.read_bytes().replace(kernel.tobytes(), (-kernel).tobytes()))
    for name in ["", "model.weights.json"]:
        report = run("diff", SAMPLES / "sharded" / name, copy / name, status=1).stdout
        assert "layers/dense/vars/0" in report


@pytest.mark.parametrize(
    ("shard", "reason"),
    [
        ("gone.h5", "missing"),
        ("../x.h5", "outside"),
        ("model_00000.weights.h5", "has no"),
        (1, "file"),
    ],
)
def test_an_index_that_does_not_fit_its_shards(tmp_path, shard, reason):
    index = shutil.copytree(SAMPLES / "sharded", tmp_path / "copy") / "model.weights.json"
    content = json.loads(index.read_text())
    content["weight_map"]["/layers/dense_1/vars"] = shard
    index.write_text(json.dumps(content))
    assert reason in run("sum", index, status=2).stderr


def test_two_saves_of_one_model_are_identical(tmp_path):
    with zipfile.ZipFile(SAMPLES / "again.keras") as again:
        assert all(again.read(n) != members()[n] for n in ["config.json", "metadata.json"])
    run("diff", SAMPLES / "first.keras", SAMPLES / "again.keras")
    run("diff", SAMPLES / "first.keras", rezipped(tmp_path / "x.keras", {}, zipfile.ZIP_DEFLATED))


def test_so_is_a_model_that_was_built_after_another(tmp_path):
    config, weights = (members()[name] for name in ["config.json", "model.weights.h5"])
    config = config.replace(b'"dense_1"', b'"dense_3"').replace(b'"dense"', b'"dense_2"')
    noted = weights.index(b"dense_1", weights.index(b"GCOL"))
    weights = weights[:noted] + b"dense_3" + weights[noted + 7 :]
    later = rezipped(tmp_path / "x.keras", {"config.json": config, "model.weights.h5": weights})
    run("diff", SAMPLES / "first.keras", later)


def test_so_are_two_saves_as_folders(tmp_path):
    for name in ["first", "again"]:
        shutil.unpack_archive(SAMPLES / f"{name}.keras", tmp_path / name, "zip")
    run("diff", tmp_path / "first", tmp_path / "again")
    config = tmp_path / "again/config.json"
    config.write_text(config.read_text().replace("relu", "gelu"))
    run("diff", tmp_path / "first", tmp_path / "again", status=1)


def test_diff_notices_a_change_in_any_member(tmp_path):
    rng = random.Random(13)
    original = members()
    config, weights = original["config.json"], original["model.weights.h5"]
    address = config.index(b'"shared_object_id": ') + 20
    kernel = weights.index(np.load(SAMPLES / "kernel.npy").tobytes())
    places = {
        "config.json": [i for i in range(len(config)) if not address <= i < address + 15],
        "metadata.json": range(original["metadata.json"].index(b"date_saved")),
        "assets/layers/worded/vocabulary.txt": range(8),
        "model.weights.h5": [*range(kernel, kernel + 256), weights.rindex(b"dense_1")],
    }
    for name, candidates in places.items():
        for place in rng.sample(list(candidates), 8):
            changed = bytearray(original[name])
            changed[place] ^= 1 << rng.randrange(8)
            other = rezipped(tmp_path / "x.keras", {name: changed})
            run("diff", SAMPLES / "first.keras", other, status=1)


def test_an_asset_that_may_be_an_array_is_compared_and_stops_a_digest(tmp_path):
    a = rezipped(tmp_path / "a.keras", {"assets/table.bin": b"\0\1"})
    b = rezipped(tmp_path / "b.keras", {"assets/table.bin": b"\0\2"})
    run("diff", a, shutil.copy(a, tmp_path / "c.keras"))
    run("diff", a, b, status=1)
    assert "assets/table.bin" in run("fingerprint", a, status=2).stderr
