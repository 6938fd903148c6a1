// For kernels in which a thread takes one element.
#pragma once

__device__ inline size_t own_place() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
