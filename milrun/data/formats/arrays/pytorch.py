"""Tensors that `torch.save` wrote, read without torch.

Such a file is a pickle that describes the tensors, and their raw numbers, which it calls storages. A pickle runs
whatever it names, so the few names that tensors and plain values use get stand-ins here, and any other is refused.
"""

import io
import pickle
import re
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from milrun.core.bags import Array
from milrun.core.errors import InputError
from milrun.data.formats.arrays.stored import COLLECTION, Arrays, Stored
from milrun.data.formats.source import MAX_BYTES, check_bytes
from milrun.data.formats.table import listed

MAX_PICKLE_BYTES = 50_000_000

_BFLOAT16 = "u2"  # NumPy has no such type, so its bits are read as an integer
_STORAGES = {
    **{"HalfStorage": "f2", "FloatStorage": "f4", "DoubleStorage": "f8", "BFloat16Storage": _BFLOAT16},
    **{"CharStorage": "i1", "ShortStorage": "i2", "IntStorage": "i4", "LongStorage": "i8"},
    **{"ByteStorage": "u1", "BoolStorage": "?"},
}
# NumPy's values, and what is often saved beside a tensor. Each is kept as a `_Described`.
_DESCRIBED = re.compile(
    r"numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct))|pathlib\.(_local\.)?\w*Path"
    r"|torch\.(Size|device|b?float\d+|u?int\d+|bool)|(__builtin__|builtins)\.(bytes|set)"
)
_OLD_MAGIC = 0x1950A86A20F9469CFC6C
_REMEDY = "save a plain tensor with torch.save, or a dict of them"


class _Storage(NamedTuple):
    key: str
    code: str  # NumPy's name for the type


class _Tensor(NamedTuple):
    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Described:
    """What a pickle says of an object, kept in place of the object."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = ()

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _tensor(storage: _Storage, offset: int, shape: Any, strides: Any, *rest: Any) -> _Tensor:
    if any(rest[2:]):  # after requires_grad and the hooks come flags that change the values' signs
        raise InputError("the tensor is a negated view; save its clone()")
    return _Tensor(storage, offset, tuple(shape), tuple(strides))


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.codes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        # Each function is made afresh, as a pickle can set attributes on what it is given.
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *arguments: _tensor(*arguments)
        if module == "torch._utils" and name in ("_rebuild_parameter", "_rebuild_parameter_with_state"):
            return lambda tensor, *_: tensor
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("_codecs", "encode"):  # how a pickle spells bytes
            return lambda text, _: text.encode("latin-1")
        if _DESCRIBED.fullmatch(f"{module}.{name}"):
            return lambda *arguments: _Described(*arguments)
        raise InputError(
            f"the file holds {f'{module}.{name}'[:100]!r}, which is not a plain tensor and could run code; {_REMEDY}"
        )

    def persistent_load(self, saved: Any) -> _Storage:
        _, code, key, *_ = saved  # the device comes next, and makes no difference to the numbers
        if code not in _STORAGES.values():
            raise pickle.UnpicklingError("unknown storage")
        self.codes[key] = code
        return _Storage(key, code)


@contextmanager
def read(path: Path) -> Iterator[Arrays]:
    """The file's tensor, or the entries of its dict."""
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        yield _from_archive(ZipFile(file)) if is_archive else _from_stream(file)


def _from_archive(archive: ZipFile) -> Arrays:
    members = {member.filename.partition("/")[2]: member for member in archive.infolist()}
    if not any(member.CRC for member in members.values()):  # torch can be told to compute no checksums
        for member in members.values():
            del member.CRC

    def unpacked(name: str, limit: int = MAX_BYTES) -> bytes:
        check_bytes(members[name].file_size, limit, f"its part {listed([name])}, unpacked,")
        return archive.read(members[name])

    order = ">" if "byteorder" in members and unpacked("byteorder") == b"big" else "<"
    saved = _Unpickler(io.BytesIO(unpacked("data.pkl", MAX_PICKLE_BYTES))).load()
    return _arrays(saved, lambda key: unpacked(f"data/{key}"), order)


def _from_stream(file: IO[bytes]) -> Arrays:
    """The layout before PyTorch 1.6: five pickles, then each storage after its number of values."""
    start = io.BytesIO(file.read(MAX_PICKLE_BYTES))
    if _Unpickler(start).load() != _OLD_MAGIC:
        raise InputError(f"the file is a pickle that torch.save did not write; {_REMEDY}")
    readers = [_Unpickler(start) for _ in range(4)]
    _version, _system, saved, keys = (reader.load() for reader in readers)
    file.seek(start.tell())
    storages = {}
    for key in keys:
        size = int.from_bytes(file.read(8), "little") * np.dtype(readers[2].codes[key]).itemsize
        check_bytes(size, MAX_BYTES, "a tensor")
        storages[key] = file.read(size)
    return _arrays(saved, storages.__getitem__, "<")


def _arrays(saved: Any, storage: Callable[[str], bytes], order: str) -> Arrays:
    if not isinstance(saved, _Tensor | _Described | dict):
        raise InputError(f"the file holds a {type(saved).__name__}; {_REMEDY}")
    items = saved if isinstance(saved, dict) else {"features": saved}
    arrays = {}
    for key, item in items.items():
        if isinstance(item, _Tensor):
            dtype = np.dtype("f4" if item.storage.code == _BFLOAT16 else item.storage.code)
            arrays[str(key)] = Stored(item.shape, dtype, partial(_values, item, storage, order))
        elif isinstance(item, _Described) and len(item.state) == 5:
            arrays[str(key)] = _numpy_array(*item.state[1:])
        elif _holds_arrays(item):
            arrays[str(key)] = COLLECTION
    return arrays


def _holds_arrays(item: Any) -> bool:
    """Whether the item is a list or a dict of tensors, arrays or lists, unlike a list of names or of settings."""
    parts = list(item.values()) if isinstance(item, dict) else item
    return isinstance(parts, list | tuple) and any(isinstance(part, _Tensor | _Described | list) for part in parts)


def _numpy_array(shape: tuple[int, ...], kind: _Described, by_column: bool, raw: bytes) -> Stored:
    """The array that NumPy pickles as this state. `frombuffer` refuses one of objects."""
    dtype = np.dtype(kind.state[1] + kind.arguments[0])
    return Stored(shape, dtype, lambda: np.frombuffer(raw, dtype).reshape(shape, order="F" if by_column else "C"))


def _values(tensor: _Tensor, storage: Callable[[str], bytes], order: str) -> Array:
    dtype = np.dtype(order + tensor.storage.code)
    strides = [stride * dtype.itemsize for stride in tensor.strides]
    raw = np.frombuffer(storage(tensor.storage.key), np.uint8)
    if not len(raw):
        raise ValueError("the numbers are missing")
    # This constructor, unlike as_strided, refuses a view that reaches outside the numbers.
    values: Array = np.ndarray(tensor.shape, dtype, raw, tensor.offset * dtype.itemsize, strides)
    return (values.astype(np.uint32) << 16).view(np.float32) if tensor.storage.code == _BFLOAT16 else values
