// The stand-in for NVIDIA's driver and cuBLAS. Each device is a child process that
// alone maps the device's memory; this is what the driver tells it over a socket.
#pragma once
#include <cstdint>

// Device d's addresses lie in [ArenaStart + d·ArenaBytes, ArenaStart + (d+1)·ArenaBytes).
// None is handed out twice, so a use after free always faults.
constexpr uint64_t ArenaStart = 1ull << 45, ArenaBytes = 1ull << 41, Page = 4096;

enum class Verb { Map, Unmap, Write, Read, Launch, Gemm, Finish };

struct Launch {
  char module[32], kernel[64];
  unsigned blocks, threads;
};

// Gemm is C = alpha·op(A)·op(B) + beta·C + bias on column-major matrices.
struct Gemm {
  struct Matrix {
    uint64_t address;
    int64_t leading, stride;
    bool transposed;
  } a, b, c;
  int type, result_type;  // each a cudaDataType
  int m, n, k, batch;
  double alpha, beta;
  bool tf32;
  uint64_t bias;  // a vector [m] of the result's type, or null
  uint64_t workspace, workspace_bytes;
};

// Write is followed by its bytes and Launch by the kernel's argument. Read is
// answered with its bytes, and Finish with one.
struct Command {
  Verb verb;
  uint64_t address, bytes;
  union {
    Launch launch;
    Gemm gemm;
  };
};
