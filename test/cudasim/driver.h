// What the stand-in's libcuda offers beyond cuda.h.
#pragma once
#include <cuda.h>

#include "protocol.h"

extern "C" {
// For its libcublas.
CUresult cudasim_gemm(CUstream stream, const Gemm *gemm);
// For tests: how often the host has waited for a device, and how many kernels it has launched.
uint64_t cudasim_waits();
uint64_t cudasim_launches();
// For benchmarks: a JSON object that counts, since the last call, each kernel's launches and each
// "product", "upload" and "allocation".
const char *cudasim_take_tally();
}
