// Gather and scatter, with a thread for each index, and the check that integers lie in a range.
#include "fault.cuh"
#include "lines.cuh"

struct Indexed {
  Space space;  // of the index, with lines along the indexed dimension
  Operand dst, src, index;
  Operand order;  // for a scatter: the positions that sort each line of index, or absent
  i64 size;       // of the indexed dimension
  i64 inner;      // how many lines lie side by side in memory
  i64 accumulate;
  ReduceOp op;  // that accumulates
  Fault *fault;
};

// locate numbers the elements as they lie in memory, so that accesses coalesce.
DEVICE bool locate(const Indexed &args, i64 &line, i64 &i) {
  u64 n = thread_number(), rest = n / u64(args.inner), outer = rest / u64(args.space.length);
  line = outer * args.inner + (n - rest * args.inner);
  i = rest - outer * args.space.length;
  return line < args.space.lines;
}

template <class C> DEVICE void gather(const Indexed &args) {
  i64 line, i;
  if (!locate(args, line, i)) return;
  i64 source = Line<i64>(args.space, args.index, line).at(i);
  C value = args.fault->allows(source, args.size) ? Line<C>(args.space, args.src, line).at(source) : 0;
  Line<C>(args.space, args.dst, line).set(i, value);
}
ALL_KERNELS(gather, Indexed)

template <class C> DEVICE C join(ReduceOp op, C a, C b) {
  switch (op) {
    case Sum: return a + b;
    case Prod: return a * b;
    case Max: return maximum(a, b);
    case Min: return minimum(a, b);
    default: no_kernel();
  }
}

// Of the threads whose indices are equal, the first takes all their values, in
// order. That needs no atomics, so results repeat exactly. Equal indices are
// neighbours once sorted; a short line is searched instead.
template <class C> DEVICE void scatter(const Indexed &args) {
  i64 line, i;
  if (!locate(args, line, i)) return;
  Line<i64> index(args.space, args.index, line), order(args.space, args.order, line);
  auto position = [&](i64 rank) { return order ? order.at(rank) : rank; };
  i64 target = index.at(position(i));
  if (!args.fault->allows(target, args.size)) return;
#pragma unroll 1
  for (i64 earlier = order && i > 0 ? i - 1 : 0; earlier < i; earlier++) {
    if (index.at(position(earlier)) == target) return;
  }

  Line<C> dst(args.space, args.dst, line), src(args.space, args.src, line);
  C value = args.accumulate ? dst.at(target) : 0;
#pragma unroll 1
  for (; i < index.length; i++) {
    i64 source = position(i);
    if (index.at(source) == target) value = args.accumulate ? join(args.op, value, src.at(source)) : src.at(source);
    else if (order) break;
  }
  dst.set(target, value);
}
ALL_KERNELS(scatter, Indexed)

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
