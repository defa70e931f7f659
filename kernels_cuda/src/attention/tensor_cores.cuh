// The kernels for one 16-bit type. Each type has a module of its own, since the driver
// compiles all of a module on its first use.
#pragma once
#include "attention/backward.cuh"
#include "attention/forward.cuh"

#undef MAX_THREADS
#define MAX_THREADS BlockThreads

#define AT_DEPTH(T, depth)                                    \
  KERNEL(attend_##depth, Attention, attend<T, depth>)         \
  KERNEL(query_grad_##depth, Attention, query_grad<T, depth>) \
  KERNEL(key_value_grad_##depth, Attention, key_value_grad<T, depth>)
#define TENSOR_CORE_KERNELS(T) AT_DEPTH(T, 64) AT_DEPTH(T, 128) AT_DEPTH(T, 256)
