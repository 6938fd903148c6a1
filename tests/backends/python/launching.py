"""Launching on any back end with plain arrays, as the tests of two back ends do."""

import numpy as np

from kernel_ledger.backends.base import Tensor
from kernel_ledger.core.dtypes import DTYPES

BAND = 0xA5
_BY_NUMPY_NAME = {dtype.numpy_name: dtype for dtype in DTYPES.values()}


class Case:
    """Arrays inside guard bands, bound to steps."""

    def __init__(self, program, steps, **arrays):
        self.program, self.arrays, self.tensors = program, arrays, {}
        for name, array in arrays.items():
            bands = program.bands(steps, name)
            size = bands.before + array.nbytes + -array.nbytes % 4 + bands.after
            dtype = _BY_NUMPY_NAME[array.dtype.name]
            self.tensors[name] = Tensor(program.allocate(size), bands.before, dtype, array.shape)
            image = np.full(size, BAND, np.uint8)
            image[bands.before :][: array.nbytes] = array.reshape(-1).view(np.uint8)
            self.tensors[name].buffer.write(image)
        self.run = program.bind(steps, self.tensors)

    def images(self):
        images = self.program.read([tensor.buffer for tensor in self.tensors.values()])
        return dict(zip(self.tensors, images, strict=True))

    def results(self):
        self.run()
        found = {}
        for name, image in self.images().items():
            like = self.arrays[name]
            data = image[self.tensors[name].offset :][: like.nbytes]
            found[name] = data.view(like.dtype).reshape(like.shape)
        return found

    def free(self):
        for tensor in self.tensors.values():
            tensor.buffer.free()
