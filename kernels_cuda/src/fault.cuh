// The check of indices and of integer overflow. A kernel records a fault, and the host
// reports the first at its next wait.
#pragma once
#include "numbers.cuh"

struct Fault {
  u64 raised;
  i64 index, size;

  DEVICE bool allows(i64 candidate, i64 limit) {
    if (u64(candidate) < u64(limit)) return true;
    if (atomicExch(&raised, 1ull) == 0) index = candidate, size = limit;
    return false;
  }

  DEVICE void overflow() {
    if (atomicExch(&raised, 1ull) == 0) size = -1;
  }
};
