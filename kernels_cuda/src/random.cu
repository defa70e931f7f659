// Random fills. A thread's Pack is one block of the generator, or two if it is wide.
#include "philox.cuh"

struct Random {
  Space space;  // one line
  Operand dst;
  Distribution distribution;
  u64 key, block;
  double a, b;
};

template <class C> DEVICE Pack<C> draw_float(const Random &args, i64 i) {
  Pack<C> u;
  C a = args.a, b = args.b;
  if (same<C, double> && args.distribution != Bernoulli) {
    Pack<u64> words = wide_words(args.key, args.block, i);
    EACH(k) u[k] = unit(words[k]);
  } else {
    Pack<u32> words = philox(args.key, args.block + i / Width);
    EACH(k) u[k] = unit(words[k]);
  }

  switch (args.distribution) {
    case Bernoulli:
      EACH(k) u[k] = u[k] < float(args.a) ? b : 0;
      return u;
    case Uniform:
      EACH(k) u[k] = a + unfused_product(b - a, u[k]);  // the CPU's values, bit for bit
      return u;
    case Normal:
#pragma unroll
      for (int k = 0; k < Width; k += 2) {
        C radius = b * sqrt(-2 * log(1 - u[k])), half_turns = 2 * u[k + 1];
        u[k] = a + radius * cospi(half_turns);
        u[k + 1] = a + radius * sinpi(half_turns);
      }
      return u;
    default: no_kernel();
  }
}

DEVICE Pack<i64> draw_int64(const Random &args, i64 i) {
  Pack<u64> words = wide_words(args.key, args.block, i);
  Pack<i64> values;
  switch (args.distribution) {
    case Bits:
      EACH(k) values[k] = words[k] >> 1;
      return values;
    default: no_kernel();
  }
}

template <class C> DEVICE void random_fill(const Random &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  if constexpr (floating<C>) mine.store(args.dst, draw_float<C>(args, mine.i));
  else mine.store(args.dst, draw_int64(args, mine.i));
}
ALL_KERNELS(random_fill, Random)
