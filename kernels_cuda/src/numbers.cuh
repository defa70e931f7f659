// Element types. A kernel is compiled once for each type that it computes in,
// and picks the stored type at run time, which a memory-bound kernel hides.
#pragma once

using i64 = long long;
using u64 = unsigned long long;
using u32 = unsigned;

#define DEVICE __device__ __forceinline__
#define MAX_THREADS 512

// no_kernel ends each switch over dtypes or ops. The host's next wait then fails.
[[noreturn]] DEVICE void no_kernel() {
  __trap();
  __builtin_unreachable();
}

#include "enums.cuh"

// KERNEL defines an entry point that takes one struct, made of 8-byte fields.
#define KERNEL(name, Args, ...) \
  extern "C" __global__ void __launch_bounds__(MAX_THREADS) name(Args const __grid_constant__ args) { __VA_ARGS__(args); }
#define FLOAT_KERNELS(name, Args) KERNEL(name##_f32, Args, name<float>) KERNEL(name##_f64, Args, name<double>)
#define ALL_KERNELS(name, Args) FLOAT_KERNELS(name, Args) KERNEL(name##_i64, Args, name<i64>)

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class C> constexpr bool floating = !same<C, i64>;

// The 16-bit types are our own, so that the kernels include no toolkit header.
#ifdef __CUDA_ARCH__
DEVICE float half_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

DEVICE unsigned short float_to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

struct Half {
  unsigned short bits;
  Half() = default;
  DEVICE explicit Half(float value) : bits(float_to_half(value)) {}
  DEVICE operator float() const { return half_to_float(bits); }
};

struct Brain {
  unsigned short bits;
  Brain() = default;
  DEVICE explicit Brain(float value) {
    u32 wide = __float_as_uint(value);
    bits = value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  DEVICE operator float() const { return __uint_as_float(u32(bits) << 16); }
};

// NaN, and a float that is as large as least, give least.
template <class C> DEVICE i64 truncated(C value, i64 least) {
  return value > C(least) && value < -C(least) ? i64(value) : least;
}

template <class T, class C> DEVICE T convert(C value) {
  if constexpr (same<T, float> || same<T, double> || same<T, bool>) return T(value);
  else if constexpr (same<T, Half> || same<T, Brain>) return T(float(value));
  else if constexpr (!floating<C>) return T(value);  // an integer wraps, as on the CPU
  else if constexpr (same<T, int>) return truncated(value, -0x80000000LL);
  else return T(truncated(value, -0x7fffffffffffffffLL - 1));
}

// with_stored calls f with address as a pointer to dtype, which is computed in C.
template <class C, class F> DEVICE void with_stored(DType dtype, char *address, F f) {
  if constexpr (same<C, double>) {
    switch (dtype) {
      case Float64: return f((double *)address);
      default: no_kernel();
    }
  } else if constexpr (same<C, float>) {
    switch (dtype) {
      case Float32: return f((float *)address);
      case Float16: return f((Half *)address);
      case Bfloat16: return f((Brain *)address);
      default: no_kernel();
    }
  } else {
    switch (dtype) {
      case Int64: return f((i64 *)address);
      case Int32: return f((int *)address);
      case Int16: return f((short *)address);
      case Int8: return f((signed char *)address);
      case Uint8:
      case Bool: return f((unsigned char *)address);
      default: no_kernel();
    }
  }
}

struct Scalar {
  double real;
  i64 integer;
  template <class C> DEVICE C as() const { return floating<C> ? C(real) : C(integer); }
};

template <class C> DEVICE C highest() {
  if constexpr (floating<C>) return __uint_as_float(0x7f800000);
  else return 0x7fffffffffffffff;
}

template <class C> DEVICE C lowest() { return floating<C> ? -highest<C>() : -highest<C>() - 1; }

// NaN wins in both.
template <class C> DEVICE C maximum(C a, C b) { return a > b || a != a ? a : b; }
template <class C> DEVICE C minimum(C a, C b) { return a < b || a != a ? a : b; }

template <class C> DEVICE C sigmoid(C x) { return 1 / (1 + exp(-x)); }

// The compiler never merges these with an addition, so they are always rounded.
DEVICE float unfused_product(float a, float b) { return __fmul_rn(a, b); }
DEVICE double unfused_product(double a, double b) { return __dmul_rn(a, b); }
