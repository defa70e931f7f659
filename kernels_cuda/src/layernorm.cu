// Layer norm and RMS norm, along rows.
#include "columns.cuh"

// Norm is described at prim.Norm.
struct Norm {
  Space space;
  Operand x, y, weight, bias, stats;
  double eps;
  i64 centered, together;
};

template <class C> DEVICE void row_norm(const Norm &args) {
  Team team(args.together);
  if (team.id >= args.space.lines) return;
  auto row = [&](const Operand &operand) { return Line<C>(args.space, operand, team.id); };
  Line<C> xs = row(args.x), ys = row(args.y), weights = row(args.weight), biases = row(args.bias);
  C mean = 0, squares = 0;
  if (args.centered) {
    MY_PACKS(i, team, xs.length) {
      Pack<C> x = xs.load(i);
      mean += (x[0] + x[1]) + (x[2] + x[3]);
    }
    mean = team.sum(mean) / xs.length;
  }
  MY_PACKS(i, team, xs.length) {
    Pack<C> x = xs.load(i, mean);
    EACH(k) squares += (x[k] - mean) * (x[k] - mean);
  }
  C scale = 1 / sqrt(team.sum(squares) / xs.length + C(args.eps));
  MY_PACKS(i, team, xs.length) {
    Pack<C> x = xs.load(i), weight = weights.load(i, 1), bias = biases.load(i);
    EACH(k) x[k] = (x[k] - mean) * scale * weight[k] + bias[k];
    ys.store(i, x);
  }
  if (team.lane > 0) return;
  row(args.stats).set(0, mean);
  row(args.stats).set(1, scale);
}
FLOAT_KERNELS(row_norm, Norm)

// The first blocks sum the columns, for the weight and the bias. The others take the rows, for x.
struct NormGrad {
  Space space;
  Operand x, dy, weight, stats;
  Operand dx, d_weight, d_bias;  // each optional
  i64 strips, centered;
  i64 together;  // whether a whole block takes a row, and not a warp
};

template <class C> DEVICE void coefficient_grads(const NormGrad &args) {
  Matrix matrix = {args.space.lines, args.space.length};
  Strip strip(matrix, blockIdx.x);
  const C *stats = (C *)args.stats.address;
  C d_weight = 0, d_bias = 0;
  with_stored<C>(args.x.dtype, args.x.address, [&](auto *xs) {
    with_stored<C>(args.dy.dtype, args.dy.address, [&](auto *dys) {
      strip.each_row([&](i64 row) {
        i64 at = row * matrix.columns + strip.column;
        C dy = dys[at], mean = stats[2 * row], scale = stats[2 * row + 1];
        d_weight += dy * (C(xs[at]) - mean) * scale;
        d_bias += dy;
      });
    });
  });
  strip.finish(d_weight, args.d_weight);
  strip.finish(d_bias, args.d_bias);
}

template <class C> DEVICE void input_grad(const NormGrad &args) {
  int size = args.together ? MAX_THREADS : Warp;
  struct {
    int lane, size;
  } team = {int(threadIdx.x) % size, size};
  auto sum = [&](C value) {
    if (args.together) return Team(true).sum(value);
    for (int mask = Warp / 2; mask > 0; mask /= 2) value += exchange(value, mask);
    return value;
  };
  i64 line = (blockIdx.x - args.strips) * (MAX_THREADS / size) + threadIdx.x / size;
  if (line >= args.space.lines) return;
  auto row = [&](const Operand &operand) { return Line<C>(args.space, operand, line); };
  Line<C> xs = row(args.x), dys = row(args.dy), weights = row(args.weight), dxs = row(args.dx);
  C mean = row(args.stats).at(0), scale = row(args.stats).at(1);

  // What a shift and a stretch of the row would explain is taken out of its gradient.
  C shift = 0, stretch = 0;
  MY_PACKS(i, team, xs.length) {
    Pack<C> x = xs.load(i, mean), dy = dys.load(i), weight = weights.load(i, 1);
    EACH(k) {
      shift += dy[k] * weight[k];
      stretch += dy[k] * (x[k] - mean) * scale * weight[k];
    }
  }
  shift = args.centered ? sum(shift) / xs.length : 0;
  stretch = sum(stretch) / xs.length;
  MY_PACKS(i, team, xs.length) {
    Pack<C> x = xs.load(i), dy = dys.load(i), weight = weights.load(i, 1);
    EACH(k) x[k] = (dy[k] * weight[k] - shift - (x[k] - mean) * scale * stretch) * scale;
    dxs.store(i, x);
  }
}

template <class C> DEVICE void row_norm_grad(const NormGrad &args) {
  if (blockIdx.x < args.strips) coefficient_grads<C>(args);
  else input_grad<C>(args);
}
FLOAT_KERNELS(row_norm_grad, NormGrad)
