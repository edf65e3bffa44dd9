"""Folders as slideflow, TIAToolbox, torchmil and CLAM lay them out."""

import numpy as np
import pytest

from milrun import InputError, read_bags
from tests.data.bag_files import write_bag, write_folder, write_h5

NAMES = ["0", "2", "10"]
PLACES = [np.arange(2 * rows).reshape(rows, 2) + 100 * rows for rows in (2, 3, 4)]


def assert_read(data, bags):
    assert (data.ids, [bag.tolist() for bag in data.bags]) == (NAMES, [bag.tolist() for bag in bags])
    assert data.coordinates.tolist() == np.concatenate(PLACES).tolist()
    assert "Not read" not in str(data.notices)


@pytest.mark.parametrize("ending", [".index.npz", ".index.npy"])
def test_slideflow(tmp_path, ending):
    bags = write_folder(tmp_path, NAMES, ".pt", width=2)
    for name, places in zip(NAMES, PLACES, strict=True):
        write_bag(tmp_path / f"{name}{ending}", places)
    assert_read(read_bags(tmp_path), bags)


@pytest.fixture
def torchmil(tmp_path):
    for name, places, label in zip(NAMES, PLACES, [np.array(1), np.array([0.0]), np.array([[1]])], strict=True):
        write_bag(tmp_path / "coords" / f"{name}.npy", places)
        write_bag(tmp_path / "labels" / f"{name}.npy", label)
    return write_folder(tmp_path / "features", NAMES)


def test_torchmil(tmp_path, torchmil):
    write_h5(tmp_path / "labels" / "2.h5", labels=[0], inst_labels=[0, 0, 0])
    (tmp_path / "labels" / "2.npy").unlink()
    data = read_bags(tmp_path / "features", labels=tmp_path / "labels")
    assert_read(data, torchmil)
    assert data.labels.tolist() == [1, 0, 1]


def test_a_folder_that_holds_no_bag_labels(tmp_path, torchmil):
    with pytest.raises(InputError, match=r"coords: 0\.npy: the array has shape \(2, 2\)"):
        read_bags(tmp_path / "features", labels=tmp_path / "coords")
    with pytest.raises(InputError, match="no array files of labels"):
        read_bags(tmp_path / "features", labels=tmp_path)
    np.save(tmp_path / "labels" / "2.npy", [0, 1, 0])
    with pytest.raises(InputError, match=r"2\.npy holds 3 values, but the files before it 1"):
        read_bags(tmp_path / "features", labels=tmp_path / "labels")


@pytest.mark.parametrize("subfolders", [{"h5_files": ".h5", "pt_files": ".pt"}, {"features": ".npy", "labels": ".npy"}])
def test_a_top_folder_is_answered_with_its_subfolders(tmp_path, subfolders):
    for subfolder, ending in subfolders.items():
        write_folder(tmp_path / subfolder, NAMES, ending)
    with pytest.raises(InputError, match="'{}', '{}' have .* name one of these".format(*subfolders)):
        read_bags(tmp_path)


def test_subfolders_of_different_bags_may_repeat_names(tmp_path):
    for subfolder in ("train/features", "test/features", "normal", "tumour"):
        write_folder(tmp_path / subfolder, ["0"])
    assert read_bags(tmp_path).ids == ["normal/0", "test/features/0", "train/features/0", "tumour/0"]
