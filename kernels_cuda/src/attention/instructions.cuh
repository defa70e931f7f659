// The instructions of compute capability 8.0 that attention uses, one to a function.
// The stand-in has its own versions, in test/cudasim/instructions.h.
#pragma once
#include "numbers.cuh"

#ifdef __CUDA_ARCH__
DEVICE u32 shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

// mma adds a (16×16) times b (16×8) to sums (16×8). Each lane of the warp holds a share of each.
#define MMA(type)                                                                   \
  DEVICE void mma_##type(float *sums, const u32 *a, const u32 *b) {                 \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type ".f32 "   \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"  \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])       \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1])); \
  }
MMA(f16)
MMA(bf16)

// ldmatrix loads four 8×8 matrices from shared memory. Each lane names one of their 32 rows.
#define LDMATRIX(name, qualifier)                                                                \
  DEVICE void name(u32 *to, const void *row) {                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" qualifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                            \
                 : "r"(shared_address(row))                                                      \
                 : "memory");                                                                    \
  }
LDMATRIX(ldmatrix, "")
LDMATRIX(ldmatrix_trans, ".trans")

// pair rounds two numbers into one register. cvt takes the high half first.
#define PAIR(type)                                                              \
  DEVICE u32 pair_##type(float low, float high) {                               \
    u32 pair;                                                                   \
    asm("cvt.rn." #type "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low)); \
    return pair;                                                                \
  }
PAIR(f16)
PAIR(bf16)

// copy_async starts to fill 16 bytes of shared memory with so many bytes, and then zeros.
DEVICE void copy_async(void *to, const void *from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(shared_address(to)), "l"(__cvta_generic_to_global(from)), "r"(bytes)
               : "memory");
}

// wait_for_copies waits for those of this thread alone.
DEVICE void wait_for_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

DEVICE float quick_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}
#endif
