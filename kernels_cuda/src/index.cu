// Gather, with a thread for each index, and the check that integers lie in a range.
#include "index.cuh"

template <class C> DEVICE void gather(const Indexed &args) {
  i64 line, i;
  if (!locate(args, args.space.length, line, i)) return;
  i64 source = Line<i64>(args.space, args.index, line).at(i);
  C value = args.fault->allows(source, args.size) ? Line<C>(args.space, args.src, line).at(source) : 0;
  Line<C>(args.space, args.dst, line).set(i, value);
}
ALL_KERNELS(gather, Indexed)

struct Ravel {
  Space space;
  Operand dst, major, index;
  i64 size;
  Fault *fault;
};

// A bad index gives a position that no later kernel follows.
DEVICE void ravel_pack(const Ravel &args) {
  Share<i64> mine(args.space);
  if (mine.idle()) return;
  Pack<i64> major = mine.load(args.major), index = mine.load(args.index);
  EACH(k) if (mine.i + k < args.space.length) {
    i64 wrapped = index[k] < 0 && index[k] >= -args.size ? index[k] + args.size : index[k];
    major[k] = args.fault->allows(wrapped, args.size) ? major[k] * args.size + wrapped : -1;
  }
  mine.store(args.dst, major);
}
KERNEL(ravel, Ravel, ravel_pack)

struct Within {
  Space space;
  Operand x;
  i64 low, high;
  Fault *fault;
};

DEVICE void check_within(const Within &args) {
  Share<i64> mine(args.space);
  if (mine.idle()) return;
  Pack<i64> values = mine.load(args.x, args.low);
  EACH(k) if (values[k] < args.low || values[k] > args.high) args.fault->overflow();
}
KERNEL(within, Within, check_within)
