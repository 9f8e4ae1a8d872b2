"""The little of PyTorch that the package and its tests use, with PyTorch's refusals."""

import ml_dtypes
import numpy as np

contiguous_format = object()


class dtype:
    def __init__(self, kind):
        self.kind = np.dtype(kind)

    def __str__(self):
        return f"torch.{self.kind.name}"


TYPES = {kind.kind: kind for kind in map(dtype, ("i1", "u1", "i2", "i4", "i8", "f2", "f4", ml_dtypes.bfloat16))}
int8, uint8, int16, int32, int64, float16, float32, bfloat16 = TYPES.values()


class Tensor:
    def __init__(self, array, requires_grad=False):
        self.array, self.requires_grad = array, requires_grad
        self.shape, self.dtype = array.shape, TYPES[array.dtype]

    def requires_grad_(self):
        return Tensor(self.array, True)

    def detach(self):
        return Tensor(self.array)

    def cpu(self):
        return self

    def t(self):
        return Tensor(self.array.T, self.requires_grad)

    def reshape(self, shape):
        return Tensor(self.array.reshape(shape), self.requires_grad)

    def clone(self, memory_format):
        return Tensor(self.array.copy(), self.requires_grad)

    def view(self, kind):
        return Tensor(self.array.view(kind.kind), self.requires_grad)

    def numpy(self):
        if self.requires_grad or self.dtype is bfloat16:
            raise TypeError("PyTorch makes no array of this tensor")
        return self.array


def from_numpy(array):
    if array.dtype == bfloat16.kind or not array.flags.writeable:
        raise TypeError("PyTorch makes no tensor of this array")
    return Tensor(array)
