// The unary and binary ops on single values. The cheap ones are inlined; the rest sit behind a
// call, which keeps the code small.
#pragma once
#include "gamma.cuh"
#include "numbers.cuh"

constexpr double RootHalf = 0.70710678118654752440;       // √½
constexpr double RootTwoOverPi = 0.79788456080286535588;  // √(2/π)
constexpr double Cubic = 0.044715;                        // of GELU's tanh form

template <class C> DEVICE C normal_cdf(C x) { return (1 + erf(x * C(RootHalf))) / 2; }
template <class C> DEVICE C gelu_tanh(C x) { return tanh(C(RootTwoOverPi) * x * (1 + C(Cubic) * x * x)); }

template <class C> __device__ __noinline__ C unary_float(UnaryOp op, C x) {
  switch (op) {
    case Floor: return floor(x);
    case Ceil: return ceil(x);
    case Round: return rint(x);
    case Exp: return exp(x);
    case Expm1: return expm1(x);
    case Log: return log(x);
    case Log1p: return log1p(x);
    case Log2: return log2(x);
    case Sqrt: return sqrt(x);
    case Rsqrt: return 1 / sqrt(x);
    case Reciprocal: return 1 / x;
    case Sin: return sin(x);
    case Cos: return cos(x);
    case Tanh: return tanh(x);
    case Sigmoid: return sigmoid(x);
    case Erf: return erf(x);
    case GELU: return x * normal_cdf(x);
    case GELUTanh: return x / 2 * (1 + gelu_tanh(x));
    case SiLU: return x * sigmoid(x);
    case Trunc: return trunc(x);
    case Exp2: return exp2(x);
    case Log10: return log10(x);
    case Tan: return tan(x);
    case Asin: return asin(x);
    case Acos: return acos(x);
    case Atan: return atan(x);
    case Sinh: return sinh(x);
    case Cosh: return cosh(x);
    case Asinh: return asinh(x);
    case Acosh: return acosh(x);
    case Atanh: return atanh(x);
    case Erfc: return erfc(x);
    case Erfinv: return erfinv(x);
    case Lgamma: return lgamma(x);
    default: no_kernel();
  }
}

DEVICE i64 unary_int64(UnaryOp op, i64 x) {
  switch (op) {
    case BitwiseNot: return ~x;
    default: no_kernel();
  }
}

template <class C> DEVICE C unary_any(UnaryOp op, C x) {
  switch (op) {
    case ReLU: return x < 0 ? 0 : x;
    case Neg: return -x;
    case Sign: return (x > 0) - (x < 0);
    case Abs:
      if constexpr (floating<C>) return fabs(x);
      else return x < 0 ? -x : x;
    default:
      if constexpr (floating<C>) return unary_float(op, x);
      else return unary_int64(op, x);
  }
}

template <class C> DEVICE C with_sign_of(C b, C remainder) {
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

// It starts from the remainder, since a / b may round up to a whole number.
template <class C> DEVICE C floor_divide(C a, C b) {
  if (b == 0) return a / b;
  C left = fmod(a, b);
  return copysign(rint((a - left) / b) - (left != 0 && (left < 0) != (b < 0)), a / b);
}

template <class C> __device__ __noinline__ C binary_float(BinaryOp op, C a, C b) {
  switch (op) {
    case Remainder: return with_sign_of(b, fmod(a, b));
    case Pow: return b == 2 ? a * a : pow(a, b);
    case Div: return a / b;
    case Atan2: return atan2(a, b);
    case Fmod: return fmod(a, b);
    case FloorDivide: return floor_divide(a, b);
    case CopySign: return copysign(a, b);
    case Hypot: return hypot(a, b);
    case Polygamma: return polygamma(a, b);
    case TanhGrad: return a * (1 - b * b);
    case SigmoidGrad: return a * b * (1 - b);
    case GELUGrad: return a * (normal_cdf(b) + b * exp(-b * b / 2) * C(RootTwoOverPi / 2));
    case GELUTanhGrad: {
      C t = gelu_tanh(b), slope = C(RootTwoOverPi) * (1 + C(3 * Cubic) * b * b);
      return a * (1 + t + b * (1 - t * t) * slope) / 2;
    }
    case SiLUGrad: {
      C s = sigmoid(b);
      return a * s * (1 + b * (1 - s));
    }
    default: no_kernel();
  }
}

DEVICE i64 integer_power(i64 a, i64 b) {
  if (b < 0) return a == 1 || a == -1 ? (b & 1 ? a : 1) : 0;
  u64 power = 1;
  for (u64 square = a; b > 0; b /= 2, square *= square) {
    if (b & 1) power *= square;
  }
  return power;
}

__device__ __noinline__ i64 binary_int64(BinaryOp op, i64 a, i64 b) {
  switch (op) {
    case Remainder: return b == 0 || b == -1 ? 0 : with_sign_of(b, a % b);
    case Pow: return integer_power(a, b);
    case Fmod: return b == 0 || b == -1 ? 0 : a % b;
    case FloorDivide:
      if (b == 0 || b == -1) return u64(a) * u64(b);
      return a / b - (a % b != 0 && (a < 0) != (b < 0));
    case BitwiseAnd: return a & b;
    case BitwiseOr: return a | b;
    case BitwiseXor: return a ^ b;
    case ShiftLeft: return u64(b) < 64 ? u64(a) << b : 0;
    case ShiftRight: return a >> (u64(b) < 64 ? b : 63);
    default: no_kernel();
  }
}

template <class C> DEVICE C binary_any(BinaryOp op, C a, C b) {
  switch (op) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Maximum: return maximum(a, b);
    case Minimum: return minimum(a, b);
    case ReLUGrad: return b <= 0 ? 0 : a;
    default:
      if constexpr (floating<C>) return binary_float(op, a, b);
      else return binary_int64(op, a, b);
  }
}

template <class C> DEVICE bool compare(BinaryOp op, C a, C b) {
  switch (op) {
    case Eq: return a == b;
    case Ne: return a != b;
    case Lt: return a < b;
    case Le: return a <= b;
    default: no_kernel();
  }
}
