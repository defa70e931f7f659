// Included before each .cu file, so that g++ compiles it as it is.
#pragma once
#include <math.h>

#include <cstring>

#define __device__
#define __global__ __attribute__((visibility("default")))
#define __forceinline__ inline
#define __noinline__
#define __trap __builtin_trap
#define __launch_bounds__(threads)
#define __shared__ static  // one block runs at a time
#define __grid_constant__ &  // so every kernel is a function of one pointer

#pragma GCC visibility push(default)
struct Dim {
  unsigned x;
};
extern Dim threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
unsigned long long shuffle_xor(unsigned long long bits, int mask);
#pragma GCC visibility pop

template <class To, class From> To bits_as(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

template <class T> T __shfl_xor_sync(unsigned, T value, int mask) {
  return bits_as<T>(shuffle_xor(bits_as<unsigned long long>(value), mask));
}

inline unsigned __float_as_uint(float x) { return bits_as<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return bits_as<long long>(x); }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float half_to_float(unsigned short bits) { return bits_as<_Float16>(bits); }
inline unsigned short float_to_half(float x) { return bits_as<unsigned short>(_Float16(x)); }

#define sinpi(x) decltype(+x)(sin(M_PI * (x)))
#define cospi(x) decltype(+x)(cos(M_PI * (x)))

// The C library lacks it. Each halving of the range finds one more bit.
inline double erfinv(double x) {
  if (x == 0 || !(fabs(x) < 1)) return x == 0 ? x : fabs(x) == 1 ? x * INFINITY : NAN;
  unsigned long long low = 0, high = bits_as<unsigned long long>(7.0);
  while (high - low > 1) {
    unsigned long long middle = low + (high - low) / 2;
    double y = bits_as<double>(middle);
    bool below = fabs(x) < 0.5 ? erf(y) < fabs(x) : erfc(y) > 1 - fabs(x);
    (below ? low : high) = middle;
  }
  return copysign(bits_as<double>(high), x);
}

// Threads switch only at barriers and shuffles, so this is atomic as it stands.
template <class T> T atomicExch(T *address, T value) {
  T old = *address;
  *address = value;
  return old;
}
