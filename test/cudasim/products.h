// What the stand-in's cuBLAS and cuBLASLt share.
#pragma once
#include <cublas_v2.h>

#include <cstdio>

#include "driver.h"

#define REQUIRE(condition, status) \
  if (!(condition)) return fprintf(stderr, "cudasim: %s needs %s\n", __func__, #condition), CUBLAS_STATUS_##status

inline CUcontext current() {
  CUcontext context;
  cuCtxGetCurrent(&context);
  return context;
}

// multiplies is the manual's table of types, less the sums in 16 bits and the integers.
inline bool multiplies(cudaDataType operands, cudaDataType result, cublasComputeType_t compute) {
  switch (operands) {
    case CUDA_R_64F: return result == operands && compute == CUBLAS_COMPUTE_64F;
    case CUDA_R_32F: return result == operands && (compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32);
    case CUDA_R_16F:
    case CUDA_R_16BF: return (result == operands || result == CUDA_R_32F) && compute == CUBLAS_COMPUTE_32F;
    default: return false;
  }
}

inline cublasStatus_t queue(CUstream stream, Gemm gemm, const void *alpha, const void *beta) {
  auto scale = [&](const void *p) { return gemm.type == CUDA_R_64F ? *(const double *)p : *(const float *)p; };
  gemm.alpha = scale(alpha), gemm.beta = scale(beta);
  return cudasim_gemm(stream, &gemm) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
