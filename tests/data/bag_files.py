"""Files of one bag each. The .pt files are put together byte by byte, as torch.save lays them out."""

import pickle
import zipfile

import h5py
import numpy as np
import pandas as pd

STORAGES = {"float16": "Half", "float32": "Float", "float64": "Double", "int64": "Long", "uint16": "BFloat16"}


def pickled(value):
    """The opcodes that put a plain value on a pickle's stack."""
    return pickle.dumps(value, 2)[2:-1]


def called(name, *arguments):
    module, _, function = name.rpartition(".")
    return f"c{module}\n{function}\n(".encode() + b"".join(arguments) + b"tR"


def tensor(values, key="0", offset=0, shape=None, strides=None, device="cpu", flags=None):
    """A tensor whose storage is `values`. Without a shape and strides it is `values` itself."""
    kind = f"ctorch\n{STORAGES[values.dtype.name]}Storage\n".encode()
    storage = b"(" + pickled("storage") + kind + pickled(key) + pickled(device) + pickled(values.size) + b"tQ"
    strides = strides or tuple(stride // values.itemsize for stride in values.strides)
    layout = map(pickled, (offset, shape or values.shape, strides, False))
    rest = [called("collections.OrderedDict"), *([pickled(flags)] if flags else [])]
    return called("torch._utils._rebuild_tensor_v2", storage, *layout, *rest)


def dict_of(**items):
    return b"}(" + b"".join(pickled(key) + value for key, value in items.items()) + b"u"


def write_pt(path, saved, *storages):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02" + saved + b".")
        for key, values in enumerate(storages):
            archive.writestr(f"archive/data/{key}", values.tobytes())
    return path


def write_h5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def write_bag(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    {
        ".h5": lambda: write_h5(path, features=values),
        ".pt": lambda: write_pt(path, tensor(values), values),
        ".npy": lambda: np.save(path, values),
        ".npz": lambda: np.savez_compressed(path, values),
        ".csv": lambda: pd.DataFrame(values).to_csv(path, index=False),
    }[path.suffix]()
    return path


def write_folder(folder, names, ending=".npy", dtype="float32", width=3, rows=2):
    """Bag `i` has `rows + i` instances, in quarters so that every precision holds them exactly."""
    rng = np.random.default_rng(0)
    bags = [(rng.integers(-99, 99, (rows + i, width)) / 2 + 0.25).astype(dtype) for i in range(len(names))]
    for name, values in zip(names, bags, strict=True):
        write_bag(folder / f"{name}{ending}", values)
    return bags


CHANNELS = {"FSC-A": "", "FL1-A": "CD4", "FL2-A": "CD8", "Time": ""}
EVENTS = np.array([[100.5, 2, 3, 0], [200.5, 4, 5, 1]], dtype="<f4")


def write_fcs(path, events=EVENTS, channels=CHANNELS, late_by=0, **keywords):
    text = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "MODE": "L", "PAR": len(channels), "TOT": len(events)}
    for number, (detector, marker) in enumerate(channels.items(), start=1):
        text |= {f"P{number}N": detector, f"P{number}B": 32, f"P{number}E": "0,0", f"P{number}R": 1024}
        text |= {f"P{number}S": marker} if marker else {}
    start, end = (1000, 999 + events.nbytes + late_by) if len(events) else (0, 0)
    text |= {"BEGINDATA": start, "ENDDATA": end, **keywords}
    segment = "/" + "".join(f"${key}/{value}/" for key, value in text.items())
    header = "FCS3.1    " + "".join(f"{offset:8}" for offset in (58, 57 + len(segment), start, end, 0, 0))
    path.write_bytes((header + segment).ljust(1000).encode() + events.tobytes() + b"00000000")
