"""NumPy arrays from what users hold, and back. PyTorch is never imported here, only used if the caller has."""

from __future__ import annotations

import sys
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy the names of bfloat16 and the 8-bit floats)
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_torch(value: Any, kind: str = "Tensor") -> bool:
    return "torch" in sys.modules and isinstance(value, getattr(sys.modules["torch"], kind))


def dtype_of(dtype: Any) -> np.dtype[Any]:
    """For a type of NumPy or PyTorch, or its name."""
    result: np.dtype[Any] = np.dtype(str(dtype).removeprefix("torch.") if is_torch(dtype, "dtype") else dtype)
    return result.newbyteorder("=") if not result.isnative else result


def to_numpy(value: Any) -> Array:
    """The same values, in row-major order."""
    if is_torch(value):
        # By its bytes, since `Tensor.numpy` refuses the types that NumPy itself lacks.
        flat = value.detach().cpu().reshape(-1).clone(memory_format=sys.modules["torch"].contiguous_format)
        array: Array = flat.view(sys.modules["torch"].uint8).numpy().view(dtype_of(value.dtype))
        return array.reshape(tuple(value.shape))
    array = np.asarray(value)
    return np.asarray(array, dtype_of(array.dtype), order="C")


def from_bytes(data: bytes | bytearray, dtype: np.dtype[Any], shape: tuple[int, ...], *, as_torch: bool) -> Any:
    """A writable array, or a PyTorch tensor."""
    raw = np.frombuffer(data, np.uint8).copy()
    if not as_torch:
        return raw.view(dtype).reshape(shape)
    torch = sys.modules["torch"]
    kind = getattr(torch, dtype.name)
    return torch.from_numpy(raw).view(kind).reshape(shape) if raw.size else torch.empty(shape, dtype=kind)
