import pickle
import zipfile
from pathlib import PurePosixPath

import h5py
import numpy as np
import pytest

from milrun import InputError
from milrun.data.folders.bag_file import read_bag
from milrun.data.formats import arrays
from milrun.data.options import ReadOptions
from tests.data.bag_files import called, dict_of, pickled, tensor, write_bag, write_h5, write_pt

VALUES = np.arange(24, dtype=np.float32).reshape(4, 6)
PLACES = np.arange(8).reshape(4, 2)
ENDINGS = [".h5", ".pt", ".npy", ".npz"]


def read_array_file(path, array=None):
    return read_bag(path, ReadOptions(array=array))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
def test_floats_keep_their_precision(tmp_path, ending, dtype):
    found = read_array_file(write_bag(tmp_path / f"a{ending}", VALUES.astype(dtype))).instances
    assert (found.dtype, found.tolist()) == (dtype.replace("int", "float"), VALUES.tolist())


@pytest.mark.parametrize("ending", ENDINGS)
def test_shapes(tmp_path, ending):
    def read(values):
        return read_array_file(write_bag(tmp_path / f"a{ending}", values)).instances.tolist()

    assert read(VALUES[None]) == VALUES.tolist()
    assert read(VALUES[0]) == VALUES[:1].tolist()
    assert read(VALUES[:0]) == read(VALUES[0, :0]) == []
    with pytest.raises(InputError, match=r"shape \(2, 2, 6\)"):
        read(VALUES.reshape(2, 2, 6))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_file_cut_anywhere_is_refused(tmp_path, ending):
    path = write_bag(tmp_path / f"a{ending}", VALUES)
    whole = path.read_bytes()
    for size in (0, 1, 20, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            read_array_file(path)


def test_the_bag_and_its_coordinates_are_found_among_other_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", embedding=np.asfortranarray(VALUES).astype(">f4"), coords=PLACES, label=[1])
    saved = dict_of(name=pickled("a"), coords=tensor(PLACES, "1"), features=tensor(VALUES))
    for path in (
        tmp_path / "a.npz",
        write_h5(tmp_path / "a.h5", feats=VALUES, coords=PLACES, attention=VALUES + 1),
        write_pt(tmp_path / "a.pt", saved, VALUES, PLACES),
    ):
        found = read_array_file(path)
        assert found.instances.dtype == np.float32
        assert (found.instances.tolist(), found.coordinates.tolist()) == (VALUES.tolist(), PLACES.tolist())


@pytest.mark.parametrize("content", [{"coords": PLACES}, {"a": VALUES, "b": VALUES}, {}])
def test_a_file_without_one_plain_bag_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="named 'features' or 'feats'"):
        read_array_file(write_h5(tmp_path / "a.h5", **content))


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ({"shape": (6, 4), "strides": (1, 6)}, VALUES.T),
        ({"offset": 7, "shape": (2, 3), "strides": (12, 2)}, VALUES[1::2, 1::2]),
        ({"shape": (2, 6), "strides": (0, 1)}, VALUES[[0, 0]]),
        ({"device": "cuda:1"}, VALUES),
    ],
)
def test_views_and_devices(tmp_path, layout, expected):
    path = write_pt(tmp_path / "a.pt", tensor(VALUES, **layout), VALUES)
    assert read_array_file(path).instances.tolist() == expected.tolist()


def test_a_parameter_in_bfloat16(tmp_path):
    bits = np.array([[0x3F80, 0xC020]], dtype=np.uint16)
    saved = called("torch._utils._rebuild_parameter", tensor(bits), pickled(True), called("collections.OrderedDict"))
    found = read_array_file(write_pt(tmp_path / "a.pt", saved, bits)).instances
    assert (found.dtype, found.tolist()) == (np.float32, [[1.0, -2.5]])


def test_the_layout_before_torch_1_6(tmp_path):
    start = [pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True})]
    rest = [b"\x80\x02" + tensor(VALUES) + b".", pickle.dumps(["0"], 2), (24).to_bytes(8, "little"), VALUES.tobytes()]
    (tmp_path / "a.pt").write_bytes(b"".join(start + rest))
    assert read_array_file(tmp_path / "a.pt").instances.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (tensor(VALUES, offset=1), "damaged"),
        (tensor(VALUES, strides=(-6, 1)), "damaged"),
        (tensor(VALUES, shape=(10**6, 10**3), strides=(0, 0)), "the limit is 250,000,000 cells"),
        (tensor(VALUES, flags={"neg": True}), "negated"),
        (b"](" + tensor(VALUES) + b"e", "holds a list"),
    ],
)
def test_tensors_that_are_refused(tmp_path, saved, message):
    with pytest.raises(InputError, match=message):
        read_array_file(write_pt(tmp_path / "a.pt", saved, VALUES))


def test_the_option_names_the_array(tmp_path):
    np.savez(tmp_path / "a.npz", features=VALUES + 1, uni=VALUES, xy=PLACES)
    saved = dict_of(features=tensor(PLACES, "1"), uni=tensor(VALUES))
    for path in (
        tmp_path / "a.npz",
        write_h5(tmp_path / "a.h5", conch=VALUES + 1, uni=VALUES),
        write_pt(tmp_path / "a.pt", saved, VALUES, PLACES),
    ):
        assert read_array_file(path, "uni").instances.tolist() == VALUES.tolist()
        with pytest.raises(InputError, match=r"--array .* is 'virchow', but the file holds .*'uni'"):
            read_array_file(path, "virchow")


@pytest.mark.parametrize("places", ["xy", "locations", "tiles"])
def test_places_are_not_taken_for_features(tmp_path, places):
    np.savez(tmp_path / "a.npz", embedding=VALUES[0], **{places: PLACES})
    with pytest.raises(InputError, match="name it with --array"):
        read_array_file(tmp_path / "a.npz")
    assert read_array_file(tmp_path / "a.npz", "embedding").instances.tolist() == VALUES[:1].tolist()
    for name, message in [("features", "'features' is a list or a group"), ("embeddings", "name it with --array")]:
        saved = dict_of(**{name: b"](" + tensor(VALUES) + b"e", places: tensor(PLACES, "1")})
        for path in (
            write_pt(tmp_path / "a.pt", saved, VALUES, PLACES),
            write_h5(tmp_path / "a.h5", **{f"{name}/0": VALUES, places: PLACES}),
        ):
            with pytest.raises(InputError, match=message):
                read_array_file(path)


def test_a_matrix_beside_its_places_or_a_value_for_each_instance_is_plain(tmp_path):
    np.savez(tmp_path / "a.npz", embeddings=VALUES, xy=PLACES)
    found = read_array_file(tmp_path / "a.npz")
    assert (found.instances.tolist(), found.coordinates.tolist()) == (VALUES.tolist(), PLACES.tolist())
    np.savez(tmp_path / "a.npz", xy=PLACES, weight=VALUES[:, 0], label=1.0)
    assert read_array_file(tmp_path / "a.npz").instances.tolist() == PLACES.tolist()


@pytest.mark.parametrize("places", [PLACES, PLACES.T])
def test_a_transposed_array_is_refused(tmp_path, places):
    with pytest.raises(InputError, match=r"shape \(6, 4\), but the coordinates are those of 4 instances"):
        read_array_file(write_h5(tmp_path / "a.h5", features=VALUES.T, coords=places))
    one_vector = read_array_file(write_h5(tmp_path / "a.h5", features=VALUES[0, :4], coords=places))
    assert (one_vector.instances.shape, one_vector.coordinates) == ((1, 4), None)


def test_numpy_values_beside_a_tensor_or_in_its_place(tmp_path):
    others = {
        "size": called("torch.Size", pickled((4, 6))),
        "label": pickled(np.int64(1)),
        "slide": pickled(PurePosixPath("a.svs")),
        "names": pickled(np.array(["a", None])),
        "coords": pickled(PLACES.astype(">i4")),
    }
    for features in (tensor(VALUES), pickled(np.asfortranarray(VALUES))):
        found = read_array_file(write_pt(tmp_path / "a.pt", dict_of(features=features, **others), VALUES))
        assert (found.instances.tolist(), found.coordinates.tolist()) == (VALUES.tolist(), PLACES.tolist())
    with pytest.raises(InputError, match="not real numbers"):
        read_array_file(tmp_path / "a.pt", "names")


def test_what_torch_itself_saves_without_checksums(tmp_path):
    torch = pytest.importorskip("torch")
    features = torch.from_numpy(VALUES)
    saved = {"features": features, "size": features.shape, "type": features.dtype, "on": features.device}
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(saved | {"mpp": np.float32(0.5), "none": np.empty(0)}, tmp_path / "a.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    assert read_array_file(tmp_path / "a.pt").instances.tolist() == VALUES.tolist()


def test_a_changed_number_fails_its_checksum(tmp_path):
    path = write_bag(tmp_path / "a.pt", VALUES)
    path.write_bytes(path.read_bytes().replace(VALUES.tobytes(), (VALUES + 1).tobytes()))
    with pytest.raises(InputError, match="damaged"):
        read_array_file(path)


def test_no_file_runs_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return (tmp_path / "made").mkdir, ()

    saved = dict_of(features=tensor(VALUES), other=called("os.mkdir", pickled(str(tmp_path / "made"))))
    (tmp_path / "b.pt").write_bytes(b"\x80\x02" + saved + b".")
    np.save(tmp_path / "a.npy", np.array([[MakesAFolder()]]))
    write_pt(tmp_path / "a.pt", saved, VALUES)
    for name, message in {"a.pt": r"'os\.mkdir'", "b.pt": r"'os\.mkdir'", "a.npy": "object"}.items():
        with pytest.raises(InputError, match=message):
            read_array_file(tmp_path / name)
    assert not (tmp_path / "made").exists()


def test_sizes_are_checked_before_values_are_read(tmp_path, monkeypatch):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("features", (10**9, 512), "f4", chunks=(8, 512))
    with pytest.raises(InputError, match="the limit is 250,000,000 cells"):
        read_array_file(tmp_path / "a.h5")
    monkeypatch.setattr(arrays, "MAX_PICKLE_BYTES", 10)
    with zipfile.ZipFile(tmp_path / "a.pt", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("archive/data.pkl", bytes(1000))
    with pytest.raises(InputError, match="unpacked"):
        read_array_file(tmp_path / "a.pt")
    monkeypatch.setattr(arrays, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="the limit"):
        read_array_file(write_bag(tmp_path / "a.npy", VALUES))


def test_a_virtual_dataset_is_not_read_as_zeros(tmp_path):
    layout = h5py.VirtualLayout((4, 6), "f4")
    layout[:] = h5py.VirtualSource(tmp_path / "gone.h5", "features", (4, 6))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("features", layout)
    with pytest.raises(InputError, match="other files"):
        read_array_file(tmp_path / "a.h5")
