"""What a host function in Python works with: its rank, and tensors in the rank's device memory."""

from __future__ import annotations

import itertools
import math
import numbers
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Callable

import numpy as np

from . import _arrays
from ._arrays import Array

#: Takes a step of `host/cxx/src/run/remote.rs` and the bytes that it writes, and gives those that it reads.
Take = Callable[[Any, bytes], bytes]

# As `ge::DataType` and `ge::Format` number them.
TYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "uint8": 4,
    "int16": 6,
    "uint16": 7,
    "uint32": 8,
    "int64": 9,
    "uint64": 10,
    "float64": 11,
    "bool": 12,
    "bfloat16": 27,
    "float8_e5m2": 35,
    "float8_e4m3fn": 36,
    "float8_e8m0fnu": 37,
}
FORMATS = {"ND": 2, "FRACTAL_NZ": 29}


def dimensions(shape: int | Iterable[int]) -> tuple[int, ...]:
    result = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(size < 0 for size in result):
        raise ValueError(f"the shape {result} is negative")
    return result


class Tensor:
    """Device memory of one rank, with a type and a shape. Findings name it after the first argument that it is."""

    def __init__(
        self, rank: Rank, shape: tuple[int, ...], dtype: Any, format: str, logical: int | Iterable[int] | None
    ) -> None:
        self.shape, self.dtype = shape, _arrays.dtype_of(dtype)
        if self.dtype.name not in TYPES:
            raise TypeError(f"a tensor cannot hold {self.dtype}; the types are {', '.join(TYPES)}")
        if format not in FORMATS:
            raise ValueError(f"the format is {' or '.join(FORMATS)}, not {format!r}")
        self._rank, self._number = rank, next(rank._numbers)
        self._layout = {"format": FORMATS[format], "shape": shape if logical is None else dimensions(logical)}
        self._allocated = False
        self._content: bytes | None = None
        rank._uses_torch |= _arrays.is_torch(dtype, "dtype")

    def numpy(self) -> Array:
        """A copy of the values. A byte that nobody has written is 0xFF, which makes a float NaN."""
        array: Array = self._array(self._read(), as_torch=False)
        return array

    def torch(self) -> Any:
        """As `numpy`, but a PyTorch tensor."""
        __import__("torch")
        return self._array(self._read(), as_torch=True)

    def write(self, values: Any) -> None:
        """Replaces all values by those of an array of the same shape and type."""
        array = _arrays.to_numpy(values)
        if (array.shape, array.dtype) != (self.shape, self.dtype):
            raise ValueError(f"{self!r} cannot take {array.dtype} of the shape {array.shape}")
        self._rank._uses_torch |= _arrays.is_torch(values)
        self._content = array.tobytes()
        if self._allocated:
            self._place("")

    def __repr__(self) -> str:
        return f"<Tensor of rank {self._rank.id}: {self.dtype}, {self.shape}>"

    def _place(self, name: str) -> int:
        """Brings the device up to date, and returns the number by which steps name this tensor."""
        if not self._allocated:
            self._allocated = True
            about = {"tensor": self._number, "name": name, "element": TYPES[self.dtype.name]}
            self._rank._take({"allocate": {**about, **self._layout, "storage_shape": self.shape}}, b"")
        content, self._content = self._content, None
        if content:
            self._rank._take({"write": self._number}, content)
        return self._number

    def _held(self) -> bytes | None:
        """Its bytes, unless they are on the device."""
        size = math.prod(self.shape) * self.dtype.itemsize
        return None if self._allocated and size else self._content or b"\xff" * size

    def _read(self) -> bytes:
        held = self._held()
        return self._rank._take({"read": self._number}, b"") if held is None else held

    def _array(self, data: bytes, *, as_torch: bool) -> Any:
        return _arrays.from_bytes(data, self.dtype, self.shape, as_torch=as_torch)


def is_tensor(value: Any) -> bool:
    return isinstance(value, (Tensor, np.ndarray)) or _arrays.is_torch(value)


def attribute(name: str, value: Any) -> dict[str, Any]:
    """As `hccl_sched_cxx::Value` is serialised."""
    is_list = isinstance(value, (list, tuple, range))
    items = list(value) if is_list else [value]
    if isinstance(value, str):
        return {"kind": "string", "default": value}
    kinds: list[tuple[str, Any, Any]] = [("int", numbers.Integral, int), ("float", numbers.Real, float)]
    for kind, accepted, convert in [("bool", (bool, np.bool_), bool)] * bool(items) + kinds:
        if all(isinstance(item, accepted) for item in items):
            plain = [convert(item) for item in items]
            if not all(-(1 << 63) <= item < 1 << 63 if kind == "int" else math.isfinite(item) for item in plain):
                raise ValueError(f"the attribute {name} is out of range: {value!r}")
            return {"kind": f"list_{kind}", "default": plain} if is_list else {"kind": kind, "default": plain[0]}
    raise TypeError(f"{name} must be an array, a number, a bool, a string or a list of one kind, and is {value!r}")


class Rank:
    """One device, as its host function sees it."""

    def __init__(self, id: int, count: int, defines: dict[str, str | None], take: Take) -> None:
        #: Its number, from 0, and the number of ranks.
        self.id, self.count = id, count
        #: The macros of this configuration.
        self.defines = defines
        self._take, self._numbers, self._uses_torch = take, itertools.count(), False

    def empty(
        self,
        shape: int | Iterable[int],
        dtype: Any,
        *,
        format: str = "ND",
        logical_shape: int | Iterable[int] | None = None,
    ) -> Tensor:
        """Uninitialised device memory, as for an output. With another `format`, `shape` is that in memory."""
        return Tensor(self, dimensions(shape), dtype, format, logical_shape)

    def tensor(self, values: Any, *, format: str = "ND", logical_shape: int | Iterable[int] | None = None) -> Tensor:
        """A copy of an array in device memory."""
        array = _arrays.to_numpy(values)
        tensor = Tensor(self, array.shape, array.dtype, format, logical_shape)
        tensor.write(array)
        self._uses_torch |= _arrays.is_torch(values)
        return tensor

    def run(self, operator: str, /, **arguments: Any) -> None:
        """Runs the operator of this type, and blocks until this rank's part has ended.

        The arguments are its tensors and attributes, by the names of its definition. An array is copied to the
        device, a list of them is a list input, and None leaves an argument out.
        """
        tensors, attributes = [], []
        for name, value in arguments.items():
            items = value if isinstance(value, (list, tuple)) else [value]
            if items and all(map(is_tensor, items)):
                tensors.append((name, [self._own(item)._place(name) for item in items]))
            elif value is not None:
                attributes.append((name, attribute(name, value)))
        self._take({"run": {"operator": str(operator), "tensors": tensors, "attributes": attributes}}, b"")

    def group(self, name: str, members: Sequence[int]) -> None:
        """The communicator of this name spans these ranks, numbered in this order. Any other name spans all ranks."""
        ranks = list(map(operator.index, members))
        if not all(0 <= member < self.count for member in ranks):
            raise ValueError(f"the group {name} lists {ranks}, and the check has {self.count} ranks")
        self._take({"group": {"name": str(name), "members": ranks}}, b"")

    def barrier(self) -> None:
        """Blocks until every rank's host function has called it."""
        self._take("barrier", b"")

    def _own(self, value: Any) -> Tensor:
        tensor = value if isinstance(value, Tensor) else self.tensor(value)
        if tensor._rank is not self:
            raise ValueError(f"{tensor!r} was made by another call of the host function")
        return tensor
