// The optimizers' steps, for all parameters in one launch and one pass over memory.
#include "lists.cuh"

// Step is described at prim.Step.
struct Step {
  char *value, *slots[2];
  Vector gradient, rounded;
  double sign, rate, decay;  // the last is added to the gradient
};

struct SGD {
  Step step;
  double momentum, gain;
  i64 nesterov;
};

struct Adam {
  Step step;      // whose rate corrects the mean's bias
  double shrink;  // is decoupled decay
  double mean_gain, square_keep, square_gain;
  double unbias, epsilon;
};

// Without decay the parameter does not enter, since it may be infinite, as in a mask.
template <class C> DEVICE Pack<C> gradient(const Step &step, Piece<C> piece, Pack<C> p) {
  Pack<C> g = piece.load(step.gradient);
  EACH(k) g[k] *= C(step.sign);
  if (C decay = step.decay; decay != 0) {
    EACH(k) g[k] += decay * p[k];
  }
  return g;
}

template <class C> DEVICE void store_value(const Step &step, Piece<C> piece, Pack<C> p) {
  piece.store((C *)step.value, p);
  if (step.rounded.address) piece.store(step.rounded, p);
}

template <class C> DEVICE void sgd(const List<SGD> &list) {
  Item<SGD> item = list.mine();
  const Step &step = item.of.step;
  C *velocities = (C *)step.slots[0];
  C rate = step.rate, momentum = item.of.momentum, gain = item.of.gain;
  my_pieces<C>(item, [&](Piece<C> piece) {
    Pack<C> p = piece.load((C *)step.value), velocity = {};
    if (velocities) velocity = piece.load(velocities);
    Pack<C> g = gradient(step, piece, p);
    if (velocities) {
      EACH(k) velocity[k] = momentum * velocity[k] + gain * g[k];
      EACH(k) g[k] = item.of.nesterov ? g[k] + momentum * velocity[k] : velocity[k];
      piece.store(velocities, velocity);
    }
    EACH(k) p[k] -= rate * g[k];
    store_value(step, piece, p);
  });
}
FLOAT_KERNELS(sgd, List<SGD>)

template <class C> DEVICE void adam(const List<Adam> &list) {
  Item<Adam> item = list.mine();
  const Adam &rule = item.of;
  const Step &step = rule.step;
  C *means = (C *)step.slots[0], *squares = (C *)step.slots[1];
  my_pieces<C>(item, [&](Piece<C> piece) {
    Pack<C> p = piece.load((C *)step.value), mean = piece.load(means), square = piece.load(squares);
    Pack<C> g = gradient(step, piece, p);
    EACH(k) {
      mean[k] += C(rule.mean_gain) * (g[k] - mean[k]);
      square[k] = C(rule.square_keep) * square[k] + C(rule.square_gain) * g[k] * g[k];
      C spread = sqrt(square[k]) * C(rule.unbias) + C(rule.epsilon);
      p[k] = C(rule.shrink) * p[k] - C(step.rate) * (mean[k] / spread);
    }
    store_value(step, piece, p);
    piece.store(means, mean);
    piece.store(squares, square);
  });
}
FLOAT_KERNELS(adam, List<Adam>)
