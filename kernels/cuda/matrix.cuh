// Access to a row-major matrix from a tile that may hang over its edges.
#pragma once

template <typename T>
__device__ T load_or_zero(const T* matrix, unsigned rows, unsigned cols, unsigned row,
                          unsigned col) {
  return row < rows && col < cols ? matrix[size_t{row} * cols + col] : T{};
}

template <typename T>
__device__ void store_inside(T* matrix, unsigned rows, unsigned cols, unsigned row, unsigned col,
                             T value) {
  if (row < rows && col < cols) matrix[size_t{row} * cols + col] = value;
}
