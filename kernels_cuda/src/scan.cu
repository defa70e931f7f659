// Running results along lines. A team takes a line in stretches, each member a Pack.
#include "team.cuh"

struct Scan {
  Space space;
  Operand dst, src;
  ReduceOp op;  // of arg_scan
  i64 together;
};

// A Leader is the best value so far and its place, which is negative if there is none.
template <class C> struct Leader {
  C value;
  i64 position;
};

template <class C> DEVICE Leader<C> exchange(Leader<C> leader, int mask) {
  return {exchange(leader.value, mask), exchange(leader.position, mask)};
}

// joined_before joins the values of the earlier members, and sets all to the join of every
// member's. The order of join's operands must not matter.
template <class T, class F> DEVICE T joined_before(Team team, T value, T nothing, F join, T &all) {
  all = value;
  T before = nothing;
  if (team.size == 1) return before;
#pragma unroll 1
  for (int mask = 1; mask < Warp; mask *= 2) {
    T other = exchange(all, mask);
    if (team.lane & mask) before = join(before, other);
    all = join(all, other);
  }

  __shared__ T partial[Warp];
  if (team.lane % Warp == 0) partial[team.lane / Warp] = all;
  __syncthreads();
  all = nothing;
#pragma unroll 1
  for (int warp = 0; warp < team.size / Warp; warp++) {
    if (warp == team.lane / Warp) before = join(before, all);
    all = join(all, partial[warp]);
  }
  __syncthreads();
  return before;
}

// scan joins the terms that term makes of each value and its position, and stores their result.
template <class C, class Out, class T, class Term, class Join, class Result>
DEVICE void scan(const Scan &args, T nothing, Term term, Join join, Result result) {
  Team team(args.together);
  if (team.id >= args.space.lines) return;
  Line<Out> dst(args.space, args.dst, team.id);
  Line<C> src(args.space, args.src, team.id);
  T carry = nothing;
  for (i64 base = 0; base < src.length; base += team.size * Width) {
    i64 i = base + team.lane * Width;
    Pack<C> x = src.load(i);
    T own = nothing, all;
    EACH(k) if (i + k < src.length) own = join(own, term(x[k], i + k));
    T running = join(carry, joined_before(team, own, nothing, join, all));
    Pack<Out> results;
    EACH(k) results[k] = result(running = join(running, term(x[k], i + k)));
    dst.store(i, results);
    carry = join(carry, all);
  }
}

// Floats run in double, so that the error does not grow along the line.
template <class C, class Join> DEVICE void scan_values(const Scan &args, double nothing, Join join) {
  auto run = [&](auto start) {
    using T = decltype(start);
    scan<C, C>(args, start, [](C x, i64) { return T(x); }, join, [](T total) { return C(total); });
  };
  if constexpr (floating<C>) run(nothing);
  else run(i64(nothing));
}

template <class C> DEVICE void cumsum(const Scan &args) {
  scan_values<C>(args, 0, [](auto a, auto b) { return a + b; });
}
ALL_KERNELS(cumsum, Scan)

template <class C> DEVICE void cumprod(const Scan &args) {
  scan_values<C>(args, 1, [](auto a, auto b) { return a * b; });
}
ALL_KERNELS(cumprod, Scan)

template <class C> DEVICE void logcumsumexp(const Scan &args) {
  scan_values<C>(args, lowest<double>(), [](double a, double b) {
    return maximum(a, b) + log1p(a == b ? 1.0 : exp(-fabs(a - b)));
  });
}
FLOAT_KERNELS(logcumsumexp, Scan)

template <class C> DEVICE void arg_scan(const Scan &args) {
  if (args.op != Max && args.op != Min) no_kernel();
  bool largest = args.op == Max;
  auto better = [largest](Leader<C> a, Leader<C> b) {
    bool a_nan = a.value != a.value, b_nan = b.value != b.value;
    bool absent = a.position < 0 || b.position < 0;
    if (absent || a.value == b.value || (a_nan && b_nan)) return a.position > b.position ? a : b;
    return a_nan || (largest ? a.value > b.value : a.value < b.value) ? a : b;
  };
  scan<C, i64>(args, Leader<C>{0, -1}, [](C x, i64 i) { return Leader<C>{x, i}; }, better,
               [](Leader<C> leader) { return leader.position; });
}
ALL_KERNELS(arg_scan, Scan)
