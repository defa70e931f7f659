// Matrix products in the device process, with NVIDIA's own 16-bit types.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <library_types.h>

#include <cstring>
#include <vector>

#include "device.h"

namespace {

template <class T> T &element(const Gemm::Matrix &matrix, int64_t batch, int64_t row, int64_t column) {
  int64_t within = matrix.transposed ? column + row * matrix.leading : row + column * matrix.leading;
  return ((T *)matrix.address)[batch * matrix.stride + within];
}

// to_tf32 rounds to 10 bits of mantissa, ties away from zero, as cvt.rna.tf32 does.
float to_tf32(float x) {
  if (x != x) return x;
  uint32_t bits;
  memcpy(&bits, &x, 4);
  bits = (bits + 0x1000) & ~0x1fffu;
  memcpy(&x, &bits, 4);
  return x;
}

// The operands are stored as T and the result as R. Sums are in C.
template <class T, class R, class C> void multiply(const Gemm &g) {
  auto read = [&](C x) { return g.tf32 ? C(to_tf32(x)) : x; };
  size_t m = g.m;
  std::vector<C> a(m * g.k), sums(m);
  for (int batch = 0; batch < g.batch; batch++) {
    for (int p = 0; p < g.k; p++) {
      for (size_t i = 0; i < m; i++) a[p * m + i] = read(element<T>(g.a, batch, i, p));
    }
    for (int j = 0; j < g.n; j++) {
      sums.assign(m, 0);
      for (int p = 0; p < g.k; p++) {
        C b = read(element<T>(g.b, batch, p, j));
        for (size_t i = 0; i < m; i++) sums[i] += a[p * m + i] * b;
      }
      for (size_t i = 0; i < m; i++) {
        R &c = element<R>(g.c, batch, i, j);
        c = C(g.alpha) * sums[i] + (g.beta == 0 ? 0 : C(g.beta) * C(c)) + (g.bias ? C(((R *)g.bias)[i]) : 0);
      }
    }
  }
}

}  // namespace

void run_gemm(const Gemm &gemm) {
  if (gemm.workspace) memset((void *)gemm.workspace, 0xff, gemm.workspace_bytes);
  bool widens = gemm.result_type == CUDA_R_32F;
  switch (gemm.type) {
    case CUDA_R_32F: return multiply<float, float, float>(gemm);
    case CUDA_R_64F: return multiply<double, double, double>(gemm);
    case CUDA_R_16F: return widens ? multiply<__half, float, float>(gemm) : multiply<__half, __half, float>(gemm);
    case CUDA_R_16BF: return widens ? multiply<__nv_bfloat16, float, float>(gemm) : multiply<__nv_bfloat16, __nv_bfloat16, float>(gemm);
    default: fail("unknown type");
  }
}
