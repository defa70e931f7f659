// Reductions. None uses atomics, so results repeat exactly.
#include "team.cuh"

template <class C> DEVICE C identity(ReduceOp op) {
  switch (op) {
    case Sum:
    case SumSquares: return 0;
    case Prod: return 1;
    case Max: return lowest<C>();
    case Min: return highest<C>();
    default: no_kernel();
  }
}

// term returns what an element adds to a reduction. It must leave the identity as it is.
template <class C> DEVICE C term(ReduceOp op, C x) {
  switch (op) {
    case SumSquares: return x * x;
    case Sum:
    case Prod:
    case Max:
    case Min: return x;
    default: no_kernel();
  }
}

template <class C> DEVICE C join(ReduceOp op, C a, C b) {
  switch (op) {
    case Sum:
    case SumSquares: return a + b;
    case Prod: return a * b;
    case Max: return maximum(a, b);
    case Min: return minimum(a, b);
    default: no_kernel();
  }
}

// Each team folds one chunk of one output. With several chunks for an output, the
// host reduces the partial results in turn.
struct Reduce {
  Space outputs, folded;
  Operand dst;           // one line, with an element for each team
  Operand starts, src;   // where each output starts, and what it folds from there
  i64 chunks, chunk, packs;  // chunks for each output; packs in a chunk, and in all
  ReduceOp op;
  i64 together;
};

template <class C> DEVICE void reduce(const Reduce &args) {
  Team team(args.together);
  i64 outputs = args.outputs.lines;
  if (team.id >= outputs * args.chunks) return;
  i64 output = args.together ? team.id / args.chunks : team.id % outputs;
  i64 first = (args.together ? team.id % args.chunks : team.id / outputs) * args.chunk;
  i64 start = Line<C>(args.outputs, args.starts, output).start, end = minimum(first + args.chunk, args.packs);

  ReduceOp op = args.op;
  auto combine = [op](C a, C b) { return join(op, a, b); };
  C nothing = identity<C>(op), total = nothing;
#pragma unroll 1
  for (i64 pack = first + team.lane; pack < end; pack += team.size) {
    Spot spot(args.folded, pack);
    Line<C> src(args.folded, args.src, spot.line);
    src.start += start;
    Pack<C> x = src.load(spot.i, nothing);
    EACH(k) x[k] = term(op, x[k]);
    total = combine(total, combine(combine(x[0], x[1]), combine(x[2], x[3])));
  }
  total = team.fold(total, combine);
  if (team.lane == 0) Line<C>(args.outputs, args.dst, 0).set(team.id, total);
}
ALL_KERNELS(reduce, Reduce)

template <class C> struct Found {
  C value;
  i64 position;
};

template <class C> DEVICE Found<C> exchange(Found<C> found, int mask) {
  return {exchange(found.value, mask), exchange(found.position, mask)};
}

struct Along {
  Space space;
  Operand dst, src;
  ReduceOp op;
  i64 together;
};

template <class C> DEVICE void arg_reduce(const Along &args) {
  Team team(args.together);
  if (team.id >= args.space.lines) return;
  if (args.op != Max && args.op != Min) no_kernel();
  bool largest = args.op == Max;
  auto better = [largest](Found<C> a, Found<C> b) {
    bool a_nan = a.value != a.value, b_nan = b.value != b.value;
    if (a.value == b.value || (a_nan && b_nan)) return a.position < b.position ? a : b;
    return a_nan || (largest ? a.value > b.value : a.value < b.value) ? a : b;
  };

  Line<C> src(args.space, args.src, team.id);
  C nothing = identity<C>(args.op);
  Found<C> best = {nothing, src.length};
  MY_PACKS(i, team, src.length) {
    Pack<C> x = src.load(i, nothing);
    EACH(k) best = better(best, {x[k], i + k});
  }
  best = team.fold(best, better);
  if (team.lane == 0) Line<i64>(args.space, args.dst, team.id).set(0, best.position);
}
ALL_KERNELS(arg_reduce, Along)
