// Batch norm, which is elementwise between its reductions.
#include "team.cuh"

// BatchNorm is described at prim.BatchNorm. Its vectors are broadcast to the shape of x.
struct BatchNorm {
  Space space;
  Operand out, x, mean, variance, weight, bias;
  double eps;
};

template <class C> struct Standardized {
  Pack<C> x, scale;

  DEVICE Standardized(Share<C> mine, const BatchNorm &args) : x(mine.load(args.x)), scale(mine.load(args.variance)) {
    Pack<C> mean = mine.load(args.mean);
    EACH(k) scale[k] = 1 / sqrt(scale[k] + C(args.eps));
    EACH(k) x[k] = (x[k] - mean[k]) * scale[k];
  }
};

template <class C> DEVICE void batch_norm(const BatchNorm &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> y = Standardized<C>(mine, args).x, weight = mine.load(args.weight, 1), bias = mine.load(args.bias);
  EACH(k) y[k] = y[k] * weight[k] + bias[k];
  mine.store(args.out, y);
}
FLOAT_KERNELS(batch_norm, BatchNorm)

struct BatchNormGrad {
  BatchNorm norm;
  Operand dy, d_weight, d_bias;  // the last two are absent if the statistics are not the batch's
  double count;                  // of a channel's elements
};

template <class C> DEVICE void batch_norm_grad(const BatchNormGrad &args) {
  Share<C> mine(args.norm.space);
  if (mine.idle()) return;
  Pack<C> dy = mine.load(args.dy), weight = mine.load(args.norm.weight, 1);
  Standardized<C> standard(mine, args.norm);
  if (args.d_weight.address) {
    Pack<C> stretch = mine.load(args.d_weight), shift = mine.load(args.d_bias);
    EACH(k) dy[k] -= (shift[k] + standard.x[k] * stretch[k]) / C(args.count);
  }
  EACH(k) dy[k] *= weight[k] * standard.scale[k];
  mine.store(args.norm.out, dy);
}
FLOAT_KERNELS(batch_norm_grad, BatchNormGrad)
