// The derivatives of ln Γ, by the same series as on the CPU.
#pragma once
#include "numbers.cuh"

constexpr int BernoulliCount = 7;

// B₂, B₄, … for i = 0, 1, …
DEVICE double bernoulli(int i) {
  const double numbers[BernoulliCount] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};
  return numbers[i];
}

DEVICE double digamma(double x) {
  constexpr double Pi = 3.14159265358979323846;
  if (x == 0) return -1 / x;
  if (x < 0 && x == floor(x)) return highest<double>() * 0;
  double below = 0, series = 0;
  if (x < 0) below = Pi / tan(Pi * (x - rint(x))), x = 1 - x;
  for (; x < 10; x++) below += 1 / x;
  for (int k = BernoulliCount; k > 0; k--) series = (series + bernoulli(k - 1) / (2 * k)) / (x * x);
  return log(x) - 0.5 / x - series - below;
}

// The sum of (x + k)⁻ˢ over k = 0, 1, 2, …, for x > 0 and s > 1.
__device__ __noinline__ inline double hurwitz_zeta(double s, double x) {
  double sum = 0;
  for (; x < 10 + 2 * s; x++) sum += pow(x, -s);
  double rest = 1 / (s - 1) + 0.5 / x, term = s / (2 * x * x);
  for (int i = 0, k = 2; i < BernoulliCount; i++, k += 2) {
    rest += bernoulli(i) * term;
    term *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * x * x);
  }
  return sum + rest * pow(x, 1 - s);
}

__device__ __noinline__ inline double polygamma(double x, double n) {
  if (n == 0) return digamma(x);
  if (!(n > 0) || n != floor(n)) return highest<double>() * 0;
  int order = n < 200 ? n : 200;
  double s = order + 1, sign = order % 2 * 2 - 1, zeta;
  if (x <= 0 && x == floor(x)) zeta = highest<double>();
  else if (x < 0) zeta = hurwitz_zeta(s, x - floor(x)) + sign * (hurwitz_zeta(s, ceil(x) - x) - hurwitz_zeta(s, 1 - x));
  else zeta = hurwitz_zeta(s, x);
  return sign * tgamma(s) * zeta;
}
