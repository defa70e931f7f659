// Attention in bfloat16, on tensor cores.
// Needs compute capability 8.0.
#include "attention/tensor_cores.cuh"

TENSOR_CORE_KERNELS(Brain)
