// What the parts of the device process share.
#pragma once
#include "protocol.h"

using Kernel = void (*)(const void *argument);

[[noreturn]] void fail(const char *what);
void run_grid(Kernel kernel, const void *argument, unsigned blocks, unsigned threads);
void run_gemm(const Gemm &gemm);

// as_warp waits until all 32 lanes have come with the same instruction. That then runs once,
// on the operands of each.
using WarpInstruction = void (*)(void *const *lanes);
void as_warp(WarpInstruction instruction, void *operands);
