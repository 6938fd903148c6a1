// fmaxf and fminf drop a NaN, which hides a fault from whoever reads the result. These pass it on.
#pragma once

__device__ inline float larger(float a, float b) {
  return isnan(a) || isnan(b) ? a + b : fmaxf(a, b);
}

__device__ inline float smaller(float a, float b) {
  return isnan(a) || isnan(b) ? a + b : fminf(a, b);
}
