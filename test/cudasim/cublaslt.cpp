// The part of cuBLASLt that multiplies with a bias, compiled against NVIDIA's header.
#include <cublasLt.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "products.h"

namespace {

struct Operation {
  cublasComputeType_t compute;
  cudaDataType scale;
  int32_t transpose_a = CUBLAS_OP_N, transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  uint64_t bias = 0;
};

struct Layout {
  cudaDataType type;
  int64_t rows, columns, leading;
};

struct Preference {
  uint64_t workspace = 0;
  uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_MASK, a = 256, b = 256, c = 256, d = 256;
};

// An Algorithm demands all that it was promised, and serves only the product it was chosen for.
struct Algorithm {
  Preference promised;
  uint32_t bias_alignment;
  int m, n, k, type, compute;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

template <class T> cublasStatus_t take(T &attribute, const void *value, size_t bytes) {
  REQUIRE(value && bytes == sizeof attribute, INVALID_VALUE);
  return memcpy(&attribute, value, bytes), CUBLAS_STATUS_SUCCESS;
}

// describe checks that the descriptors agree, and gives the product without its addresses.
cublasStatus_t describe(Gemm &gemm, const Operation &op, const Layout &a, const Layout &b, const Layout &c, const Layout &d) {
  bool ta = op.transpose_a == CUBLAS_OP_T, tb = op.transpose_b == CUBLAS_OP_T;
  REQUIRE(unsigned(op.transpose_a) <= CUBLAS_OP_T && unsigned(op.transpose_b) <= CUBLAS_OP_T, INVALID_VALUE);
  int m = d.rows, n = d.columns, k = ta ? a.rows : a.columns;
  REQUIRE((ta ? a.columns : a.rows) == m && (tb ? b.rows : b.columns) == n && (tb ? b.columns : b.rows) == k, INVALID_VALUE);
  REQUIRE(c.rows == m && c.columns == n && c.leading == d.leading, INVALID_VALUE);
  REQUIRE(a.type == b.type && c.type == d.type && multiplies(a.type, d.type, op.compute), NOT_SUPPORTED);
  REQUIRE(op.scale == (a.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F), NOT_SUPPORTED);
  REQUIRE(op.epilogue == CUBLASLT_EPILOGUE_BIAS && op.bias, NOT_SUPPORTED);
  gemm = {{0, a.leading, 0, ta}, {0, b.leading, 0, tb}, {0, d.leading, 0, false}, a.type, d.type, m, n, k, 1};
  gemm.tf32 = op.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  gemm.bias = op.bias;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

struct cublasLtContext {
  CUcontext context;
};

size_t cublasLtGetVersion() {
  const char *version = getenv("CUDASIM_CUBLAS_VERSION");
  return version ? atoi(version) : CUBLAS_VERSION;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
  REQUIRE(current(), NOT_INITIALIZED);
  return *handle = new cublasLtContext{current()}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *op, cublasComputeType_t compute, cudaDataType_t scale) {
  return *op = cublasLtMatmulDesc_t(new Operation{compute, scale}), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t op) { return delete (Operation *)op, CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t desc, cublasLtMatmulDescAttributes_t attribute, const void *value, size_t bytes) {
  Operation &op = *(Operation *)desc;
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return take(op.transpose_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return take(op.transpose_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return take(op.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return take(op.bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows, uint64_t columns, int64_t leading) {
  REQUIRE(rows > 0 && columns > 0 && leading >= int64_t(rows), INVALID_VALUE);
  return *layout = cublasLtMatrixLayout_t(new Layout{type, int64_t(rows), int64_t(columns), leading}), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return delete (Layout *)layout, CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
  return *preference = cublasLtMatmulPreference_t(new Preference), CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
  Preference &p = *(Preference *)preference;
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return take(p.workspace, value, bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return take(p.schemes, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return take(p.a, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return take(p.b, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return take(p.c, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return take(p.d, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

// The library promises no algorithm. This one has none for a depth of 1, one that fails for a
// depth of 2, and wants a workspace for depths of 16 to 64.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, cublasLtMatmulPreference_t preference,
                                              int wanted, cublasLtMatmulHeuristicResult_t results[], int *found) {
  const Operation &op = *(Operation *)desc;
  Preference promised = *(Preference *)preference;
  Gemm gemm;
  REQUIRE(handle->context == current(), NOT_INITIALIZED);
  REQUIRE(wanted > 0, INVALID_VALUE);
  if (cublasStatus_t status = describe(gemm, op, *(Layout *)a, *(Layout *)b, *(Layout *)c, *(Layout *)d)) return status;
  // The other schemes round partial sums to the result's type, which the stand-in never does.
  REQUIRE((promised.schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) == 0, NOT_SUPPORTED);
  if (gemm.k == 1) return *found = 0, CUBLAS_STATUS_NOT_SUPPORTED;

  promised.workspace = 16 <= gemm.k && gemm.k <= 64 ? std::min<uint64_t>(promised.workspace, 1000) : 0;
  Algorithm algorithm = {promised, uint32_t(std::min<uint64_t>(op.bias & -op.bias, 256)), gemm.m, gemm.n, gemm.k, gemm.type, op.compute};
  results[0] = {{}, promised.workspace, CUBLAS_STATUS_SUCCESS, 1};
  memcpy(&results[0].algo, &algorithm, sizeof algorithm);
  return *found = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alpha, const void *A, cublasLtMatrixLayout_t a,
                              const void *B, cublasLtMatrixLayout_t b, const void *beta, const void *C, cublasLtMatrixLayout_t c, void *D,
                              cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *algo, void *workspace, size_t bytes, cudaStream_t stream) {
  const Operation &op = *(Operation *)desc;
  Gemm gemm;
  REQUIRE(handle->context == current(), NOT_INITIALIZED);
  REQUIRE(algo && C == D, NOT_SUPPORTED);
  if (cublasStatus_t status = describe(gemm, op, *(Layout *)a, *(Layout *)b, *(Layout *)c, *(Layout *)d)) return status;
  Algorithm chosen;
  memcpy((void *)&chosen, algo, sizeof chosen);
  const Preference &promised = chosen.promised;
  REQUIRE(chosen.m == gemm.m && chosen.n == gemm.n && chosen.k == gemm.k && chosen.type == gemm.type && chosen.compute == op.compute, INVALID_VALUE);
  gemm.a.address = uint64_t(A), gemm.b.address = uint64_t(B), gemm.c.address = uint64_t(D);
  REQUIRE(gemm.a.address % promised.a == 0 && gemm.b.address % promised.b == 0, INVALID_VALUE);
  REQUIRE(gemm.c.address % promised.c == 0 && gemm.c.address % promised.d == 0 && op.bias % chosen.bias_alignment == 0, INVALID_VALUE);
  REQUIRE(uint64_t(workspace) % 256 == 0 && bytes >= promised.workspace && (workspace || !bytes), INVALID_VALUE);
  // PyTorch keeps 16-bit slices of wider matrices away from the release for CUDA 12.0.
  auto sliced = [](const Layout &m) { return (m.type == CUDA_R_16F || m.type == CUDA_R_16BF) && m.leading != m.rows; };
  REQUIRE(cublasLtGetVersion() >= 120100 || !(sliced(*(Layout *)a) || sliced(*(Layout *)b)), EXECUTION_FAILED);
  if (gemm.k == 2) return CUBLAS_STATUS_NOT_SUPPORTED;
  gemm.workspace = uint64_t(workspace), gemm.workspace_bytes = bytes;
  return queue(stream, gemm, alpha, beta);
}
