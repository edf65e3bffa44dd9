"""Open files of arrays: HDF5, Zarr, NumPy's and PyTorch's. An array's shape is known before its values are read."""

import io
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from milrun.core.bags import Array
from milrun.core.errors import InputError, needs_extra, quoted
from milrun.data.formats.source import MAX_BYTES, check_bytes, on_failure

ARRAY_ENDINGS = (".h5", ".hdf5", ".pt", ".pth", ".npy", ".npz", ".zarr")
MAX_PICKLE_BYTES = 50_000_000


class LazyArray(NamedTuple):
    """An array in an open file, and the function that reads its values."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[], Array]
    notes: Callable[[], dict[str, Any]] = dict  # gives the attributes of an HDF5 array and of its file

    @property
    def size(self) -> int:
        """The number of values."""
        return prod(self.shape)


# Stands for a list, a dict or a group of arrays. It cannot be read, but may be what the user means by the features.
COLLECTION = LazyArray((), np.dtype(object), lambda: np.empty(0))


@contextmanager
def open_arrays(path: Path) -> Iterator[dict[str, LazyArray]]:
    """The arrays in a file that has one of `ARRAY_ENDINGS`, by name. One without a name is called "features"."""
    check_bytes(path.stat().st_size, MAX_BYTES, "the file")
    ending = path.suffix.lower()
    with on_failure(f"the file is damaged, or is not a {ending} file; write it again, or move it out of the folder"):
        if ending == ".npy":
            yield {"features": _npy_array(lambda: path.open("rb"))}
        elif ending == ".npz":
            with ZipFile(path) as archive:
                members = [name for name in archive.namelist() if name.endswith(".npy")]
                yield {name.removesuffix(".npy"): _npy_array(partial(archive.open, name)) for name in members}
        elif ending in (".pt", ".pth"):
            with path.open("rb") as file:
                yield _read_torch_archive(ZipFile(file)) if file.read(2) == b"PK" else _read_torch_stream(file)
        elif ending == ".zarr":
            with needs_extra("a Zarr store", "cells"):
                import zarr
            found = zarr.open_group(path, mode="r").arrays()
            yield {name: LazyArray(a.shape, a.dtype, partial(np.asarray, a)) for name, a in found}
        else:
            import h5py  # slow to import, and seldom needed

            with h5py.File(path, "r") as file:
                yield {
                    name: _hdf5_array(item) if isinstance(item, h5py.Dataset) else COLLECTION
                    for name, item in file.items()
                }


def _npy_array(open_file: Callable[[], IO[bytes]]) -> LazyArray:
    def read() -> Array:
        with open_file() as file:
            return npy.read_array(file, allow_pickle=False)

    with open_file() as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    return LazyArray(shape, dtype, read)


def _hdf5_array(dataset: Any) -> LazyArray:
    def read() -> Array:
        if dataset.is_virtual or dataset.external:  # HDF5 would give zeros for a source that has gone
            raise InputError(f"the values of {dataset.name!r} are kept in other files; save them in this one")
        return np.asarray(dataset[()])

    return LazyArray(dataset.shape or (), dataset.dtype, read, lambda: {**dataset.file.attrs, **dataset.attrs})


# PyTorch's files, read without torch. Such a file has a pickle that describes the tensors, and their raw numbers, which
# it calls storages. A pickle runs whatever it names, so the few names that tensors and plain values use get stand-ins
# here, and any other is refused.

_BFLOAT16 = "u2"  # NumPy has no such type, so its bits are read as an integer
_STORAGE_TYPES = {
    **{"HalfStorage": "f2", "FloatStorage": "f4", "DoubleStorage": "f8", "BFloat16Storage": _BFLOAT16},
    **{"CharStorage": "i1", "ShortStorage": "i2", "IntStorage": "i4", "LongStorage": "i8"},
    **{"ByteStorage": "u1", "BoolStorage": "?"},
}
# NumPy's values, and what is often saved beside a tensor.
_NAMES_WITH_PLACEHOLDERS = re.compile(
    r"numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct))|pathlib\.(_local\.)?\w*Path"
    r"|torch\.(Size|device|b?float\d+|u?int\d+|bool)|(__builtin__|builtins)\.(bytes|set)"
)
_STREAM_MAGIC = 0x1950A86A20F9469CFC6C
_HOW_TO_SAVE = "save a plain tensor with torch.save, or a dict of them"


class _Tensor(NamedTuple):
    storage_key: str
    storage_type: str  # NumPy's name for it
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Placeholder:
    """The arguments and the state from which a pickle would build an object, kept in place of the object."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = ()

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storage_types: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        # Each function is made afresh, as a pickle can set attributes on what it is given.
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *arguments: _rebuild_tensor(*arguments)
        if module == "torch._utils" and name in ("_rebuild_parameter", "_rebuild_parameter_with_state"):
            return lambda tensor, *_: tensor
        if module in ("torch", "torch.cuda") and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("_codecs", "encode"):  # how a pickle spells bytes
            return lambda text, _: text.encode("latin-1")
        if _NAMES_WITH_PLACEHOLDERS.fullmatch(f"{module}.{name}"):
            return lambda *arguments: _Placeholder(*arguments)
        shown = f"{module}.{name}"[:100]
        raise InputError(f"the file holds {shown!r}, which is not a plain tensor and could run code; {_HOW_TO_SAVE}")

    def persistent_load(self, saved: Any) -> tuple[str, str]:
        _, storage_type, key, *_ = saved  # the device comes next, and makes no difference to the numbers
        if storage_type not in _STORAGE_TYPES.values():
            raise pickle.UnpicklingError("unknown storage")
        self.storage_types[key] = storage_type
        return key, storage_type


def read_plain_pickle(path: Path) -> Any:
    """A pickle's lists, text and numbers. It runs no code."""
    check_bytes(path.stat().st_size, MAX_PICKLE_BYTES, "the file")
    return _Unpickler(io.BytesIO(path.read_bytes())).load()


def _rebuild_tensor(storage: tuple[str, str], offset: int, shape: Any, strides: Any, *rest: Any) -> _Tensor:
    if any(rest[2:]):  # after requires_grad and the hooks come flags that change the values' signs
        raise InputError("the tensor is a negated view; save its clone()")
    return _Tensor(*storage, offset, tuple(shape), tuple(strides))


def _read_torch_archive(archive: ZipFile) -> dict[str, LazyArray]:
    members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
    if not any(member.CRC for member in members.values()):  # torch can be told to compute no checksums
        for member in members.values():
            del member.CRC

    def unpack(name: str, limit: int = MAX_BYTES) -> bytes:
        check_bytes(members[name].file_size, limit, f"its part {quoted([name])}, unpacked,")
        return archive.read(members[name])

    byte_order = ">" if "byteorder" in members and unpack("byteorder") == b"big" else "<"
    # A NumPy array, as Trident saves it, is inside the pickle. Only a packed one can be larger than its file.
    saved = _Unpickler(io.BytesIO(unpack("data.pkl", max(MAX_PICKLE_BYTES, members["data.pkl"].compress_size)))).load()
    return _saved_arrays(saved, lambda key: unpack(f"data/{key}"), byte_order)


def _read_torch_stream(file: IO[bytes]) -> dict[str, LazyArray]:
    """The layout before PyTorch 1.6: five pickles, and then each storage after its number of values."""
    file.seek(0)
    pickles = io.BytesIO(file.read(MAX_PICKLE_BYTES))
    if _Unpickler(pickles).load() != _STREAM_MAGIC:
        raise InputError(f"the file is a pickle that torch.save did not write; {_HOW_TO_SAVE}")
    unpicklers = [_Unpickler(pickles) for _ in range(4)]
    _version, _system, saved, storage_keys = (unpickler.load() for unpickler in unpicklers)
    file.seek(pickles.tell())
    storages = {}
    for key in storage_keys:
        size = int.from_bytes(file.read(8), "little") * np.dtype(unpicklers[2].storage_types[key]).itemsize
        check_bytes(size, MAX_BYTES, "a tensor")
        storages[key] = file.read(size)
    return _saved_arrays(saved, storages.__getitem__, "<")


def _saved_arrays(saved: Any, read_storage: Callable[[str], bytes], byte_order: str) -> dict[str, LazyArray]:
    """The tensors and NumPy arrays in what was unpickled."""
    if not isinstance(saved, _Tensor | _Placeholder | dict):
        raise InputError(f"the file holds a {type(saved).__name__}; {_HOW_TO_SAVE}")
    items = saved if isinstance(saved, dict) else {"features": saved}
    arrays = {}
    for name, item in items.items():
        if isinstance(item, _Tensor):
            dtype = np.dtype("f4" if item.storage_type == _BFLOAT16 else item.storage_type)
            arrays[str(name)] = LazyArray(item.shape, dtype, partial(_tensor_values, item, read_storage, byte_order))
        elif isinstance(item, _Placeholder) and len(item.state) == 5:  # as only a NumPy array's state is
            arrays[str(name)] = _pickled_array(*item.state[1:])
        elif _holds_arrays(item):
            arrays[str(name)] = COLLECTION
    return arrays


def _holds_arrays(item: Any) -> bool:
    """Whether the item is a list or a dict of tensors, arrays or lists, unlike a list of names or of settings."""
    parts = list(item.values()) if isinstance(item, dict) else item
    return isinstance(parts, list | tuple) and any(isinstance(part, _Tensor | _Placeholder | list) for part in parts)


def _pickled_array(shape: tuple[int, ...], pickled_type: _Placeholder, by_column: bool, raw: bytes) -> LazyArray:
    """The array that NumPy pickles as this state. `frombuffer` refuses one of objects."""
    dtype = np.dtype(pickled_type.state[1] + pickled_type.arguments[0])  # the byte order, and the type's code
    return LazyArray(shape, dtype, lambda: np.frombuffer(raw, dtype).reshape(shape, order="F" if by_column else "C"))


def _tensor_values(tensor: _Tensor, read_storage: Callable[[str], bytes], byte_order: str) -> Array:
    dtype = np.dtype(byte_order + tensor.storage_type)
    strides = [stride * dtype.itemsize for stride in tensor.strides]
    raw = np.frombuffer(read_storage(tensor.storage_key), np.uint8)
    if not len(raw):
        raise ValueError("the numbers are missing")
    # This constructor, unlike as_strided, refuses a view that reaches outside the numbers.
    values: Array = np.ndarray(tensor.shape, dtype, raw, tensor.offset * dtype.itemsize, strides)
    return (values.astype(np.uint32) << 16).view(np.float32) if tensor.storage_type == _BFLOAT16 else values
