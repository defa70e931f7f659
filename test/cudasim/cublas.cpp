// libcublas, compiled against NVIDIA's header, with the documented checks of arguments.
#include <algorithm>

#include "products.h"

struct cublasContext {
  CUcontext context;
  CUstream stream;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  REQUIRE(current(), NOT_INITIALIZED);
  return *handle = new cublasContext{current()}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return handle->stream = stream, CUBLAS_STATUS_SUCCESS;
}

// The stand-in sums 16-bit types in float32, which is what this one mode asks for.
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t mode) {
  REQUIRE(mode == CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, NOT_SUPPORTED);
  return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t) { return "the stand-in refused the call"; }

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype, int lda, long long strideA,
                                          const void *B, cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc, long long strideC,
                                          int batchCount, cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
  REQUIRE(handle->context == current(), NOT_INITIALIZED);
  REQUIRE(m >= 0 && n >= 0 && k >= 0 && batchCount >= 0, INVALID_VALUE);
  REQUIRE(unsigned(transa) <= CUBLAS_OP_T && unsigned(transb) <= CUBLAS_OP_T, INVALID_VALUE);
  REQUIRE(lda >= std::max(1, transa == CUBLAS_OP_N ? m : k), INVALID_VALUE);
  REQUIRE(ldb >= std::max(1, transb == CUBLAS_OP_N ? k : n), INVALID_VALUE);
  REQUIRE(ldc >= std::max(1, m), INVALID_VALUE);
  REQUIRE(batchCount <= 65535, NOT_SUPPORTED);  // undocumented, but seen on compute capability 7
  REQUIRE(batchCount <= 1 || strideC > 0, INVALID_VALUE);
  REQUIRE(Atype == Btype && multiplies(Atype, Ctype, computeType) && algo == CUBLAS_GEMM_DEFAULT, NOT_SUPPORTED);

  Gemm gemm = {{uint64_t(A), lda, strideA, transa == CUBLAS_OP_T},
               {uint64_t(B), ldb, strideB, transb == CUBLAS_OP_T},
               {uint64_t(C), ldc, strideC, false},
               Atype, Ctype, m, n, k, batchCount};
  gemm.tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
  return queue(handle->stream, gemm, alpha, beta);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
                            const void *alpha, const void *A, cudaDataType Atype, int lda, const void *B, cudaDataType Btype, int ldb,
                            const void *beta, void *C, cudaDataType Ctype, int ldc, cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb, 0, beta, C, Ctype, ldc, 0, 1,
                                    computeType, algo);
}
