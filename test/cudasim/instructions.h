// The twins of kernels_cuda/src/attention/instructions.cuh, written from the PTX ISA.
#pragma once
#include "shim.h"

#pragma GCC visibility push(default)
void mma_f16(float *sums, const unsigned *a, const unsigned *b);
void mma_bf16(float *sums, const unsigned *a, const unsigned *b);
void ldmatrix(unsigned *to, const void *row);
void ldmatrix_trans(unsigned *to, const void *row);
void copy_async(void *to, const void *from, int bytes);
void wait_for_copies();
#pragma GCC visibility pop

template <class T> T __shfl_sync(unsigned members, T value, int lane) {
  return __shfl_xor_sync(members, value, (lane ^ threadIdx.x) % 32);
}

inline unsigned pair_f16(float low, float high) {
  return float_to_half(low) | unsigned(float_to_half(high)) << 16;
}

inline unsigned pair_bf16(float low, float high) {
  auto rounded = [](float x) {
    unsigned kept = bits_as<unsigned>(x) >> 16, lost = bits_as<unsigned>(x) & 0xffff;
    return x != x ? 0x7fff : kept + (lost > 0x8000 || (lost == 0x8000 && kept % 2 == 1));
  };
  return rounded(low) | rounded(high) << 16;
}

inline float quick_exp2(float x) { return x < -126 ? 0 : exp2f(x); }
