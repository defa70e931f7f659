// Batch norm. A thread keeps to its channels, and goes through some of their values.
#include "team.cuh"

// A Sweep gives each block a tile of channels, and a chunk of their items.
struct Sweep {
  // Across, an item is a line, which runs along the channels, and a thread has a Pack of them.
  // Otherwise the space is that of one channel, and an item is a Pack of its values.
  Space space;
  i64 across, channels;
  i64 lanes, tiles;  // the threads that share an item; the blocks that share a chunk
  i64 items, chunk, chunks;
};
constexpr int MostLanes = 8;

struct Channels {
  Operand operand;
  i64 stride;
};

// A Vector has a value for each channel.
struct Vector {
  char *address;  // null if it is absent
  DType dtype;
  i64 step;

  template <class C> DEVICE C at(i64 channel, C absent = 0) const {
    if (address) with_stored<C>(dtype, address, [&](auto *p) { absent = C(p[channel * step]); });
    return absent;
  }

  template <class C> DEVICE void set(i64 channel, C value) const {
    if (!address) return;
    with_stored<C>(dtype, address, [&](auto *p) { Line<C>::assign(p[channel * step], value); });
  }
};

template <class C> struct Walker {
  const Sweep &sweep;
  int slot, slots;  // among the threads of the block that have the same channels
  i64 part, first_channel;

  DEVICE explicit Walker(const Sweep &sweep) : sweep(sweep) {
    u32 lanes = sweep.lanes, tiles = sweep.tiles;
    slot = threadIdx.x / lanes, slots = blockDim.x / lanes, part = blockIdx.x / tiles;
    first_channel = i64(blockIdx.x % tiles) * lanes + threadIdx.x % lanes;
    if (sweep.across) first_channel *= Width;
  }

  // channel returns that of an element of this thread's packs, or the last one in its place.
  DEVICE i64 channel(int k) const {
    return minimum(first_channel + k * sweep.across, sweep.channels - 1);
  }

  DEVICE bool owns(int k) const {
    return (k == 0 || sweep.across) && first_channel + k < sweep.channels;
  }

  DEVICE Pack<C> load(const Vector &vector, C absent = 0) const {
    Pack<C> values;
    EACH(k) values[k] = vector.at(channel(k), absent);
    return values;
  }

  DEVICE Line<C> line(const Channels &x, Spot spot) const {
    Line<C> line(sweep.space, x.operand, spot.line);
    if (!sweep.across) line.start += first_channel * x.stride;
    return line;
  }

  DEVICE Pack<C> load(const Channels &x, Spot spot) const { return line(x, spot).load(spot.i); }
  DEVICE bool exists(Spot spot, int k) const { return spot.i + k < sweep.space.length; }

  template <class F> DEVICE void each(F visit) const {
    i64 end = owns(0) ? minimum((part + 1) * sweep.chunk, sweep.items) : 0;
#pragma unroll 1
    for (i64 item = part * sweep.chunk + slot; item < end; item += slots) {
      Spot spot(sweep.space, sweep.across ? 0 : item);
      if (sweep.across) spot.line = item, spot.i = first_channel;
      visit(spot);
    }
  }
};

// Sums are a channel's values, and their squares or their products with others. Only the few
// terms of one thread are added up in less than double.
struct Sums {
  double values, products;
  DEVICE void operator+=(Sums other) { values += other.values, products += other.products; }
};

// With several chunks, a kernel that totals runs twice: to write their sums, and to merge them.
struct Totals {
  Sums *partial;  // [chunks, channels]
  i64 merges;
};

// fold adds up the threads that have the same channels, in a fixed order, for those of slot 0.
DEVICE Pack<Sums> fold(Pack<Sums> sums, int lanes) {
#pragma unroll 1
  for (int mask = Warp / 2; mask >= lanes; mask /= 2) {
    EACH(k) sums[k] += {exchange(sums[k].values, mask), exchange(sums[k].products, mask)};
  }
  __shared__ Pack<Sums> of_warps[MAX_THREADS / Warp][MostLanes];
  if (threadIdx.x % Warp < lanes) of_warps[threadIdx.x / Warp][threadIdx.x % Warp] = sums;
  __syncthreads();
  if (threadIdx.x >= lanes) return sums;
#pragma unroll 1
  for (int warp = 1; warp < blockDim.x / Warp; warp++) {
    EACH(k) sums[k] += of_warps[warp][threadIdx.x][k];
  }
  return sums;
}

// total gets each thread's share from sum, and hands each channel's whole to conclude.
template <class C, class Sum, class Conclude>
DEVICE void total(const Walker<C> &me, Totals totals, Sum sum, Conclude conclude) {
  const Sweep &sweep = me.sweep;
  auto partial = [&](i64 part, int k) -> Sums & {
    return totals.partial[part * sweep.channels + me.channel(k)];
  };
  Pack<Sums> sums = {};
  if (totals.merges) {
#pragma unroll 1
    for (i64 part = me.slot; part < sweep.chunks; part += me.slots) {
      EACH(k) if (me.owns(k)) sums[k] += partial(part, k);
    }
  } else {
    sums = sum();
    EACH(k) if (k > 0 && !sweep.across) sums[0] += sums[k];
  }
  sums = fold(sums, sweep.lanes);
  EACH(k) {
    if (me.slot > 0 || !me.owns(k)) return;
    if (totals.partial && !totals.merges) partial(me.part, k) = sums[k];
    else conclude(me.channel(k), sums[k]);
  }
}

// BatchNorm is described at prim.BatchNorm and prim.RunningMoments.
struct BatchNorm {
  Sweep sweep;
  Totals totals;
  Channels x, dy, out;
  Vector mean, variance, weight, bias;
  Vector running_mean, running_variance, d_weight, d_bias;
  double eps, momentum;
  double count;  // of a channel's values

  template <class C> DEVICE C inverse_deviation(i64 channel) const {
    return 1 / sqrt(variance.at<C>(channel) + C(eps));
  }
};

// channel_moments reads x once. Each thread measures from its own first value, and the totals
// from the channel's, so a mean that is far from zero costs no precision.
template <class C> DEVICE void channel_moments(const BatchNorm &args) {
  Walker<C> me(args.sweep);
  Vector origins = {args.x.operand.address, args.x.operand.dtype, args.x.stride};
  auto sum = [&] {
    Pack<C> origin = {}, values = {}, squares = {}, counts = {};
    me.each([&](Spot spot) {
      Pack<C> x = me.load(args.x, spot);
      if (counts[0] == 0) EACH(k) origin[k] = args.sweep.across ? x[k] : x[0];
      EACH(k) if (me.exists(spot, k)) {
        C deviation = x[k] - origin[k];
        values[k] += deviation, squares[k] += deviation * deviation, counts[k]++;
      }
    });
    Pack<Sums> sums;
    EACH(k) {
      double shift = double(origin[k]) - origins.at<C>(me.channel(k)), shifts = shift * counts[k];
      sums[k] = {values[k] + shifts, squares[k] + shift * (2.0 * values[k] + shifts)};
    }
    return sums;
  };
  total(me, args.totals, sum, [&](i64 c, Sums sums) {
    double offset = sums.values / args.count, mean = origins.at<C>(c) + offset;
    double variance = maximum(sums.products / args.count - offset * offset, 0.0);
    auto move = [&](const Vector &running, double target) {
      running.set(c, C(running.at<C>(c) * (1 - args.momentum) + target * args.momentum));
    };
    args.mean.set(c, C(mean));
    args.variance.set(c, C(variance));
    move(args.running_mean, mean);
    move(args.running_variance, variance * args.count / (args.count - 1));
  });
}
FLOAT_KERNELS(channel_moments, BatchNorm)

template <class C> DEVICE void batch_norm(const BatchNorm &args) {
  Walker<C> me(args.sweep);
  Pack<C> mean = me.load(args.mean), gain = me.load(args.weight, 1), bias = me.load(args.bias);
  EACH(k) gain[k] *= args.inverse_deviation<C>(me.channel(k));
  me.each([&](Spot spot) {
    Pack<C> x = me.load(args.x, spot);
    EACH(k) x[k] = (x[k] - mean[k]) * gain[k] + bias[k];
    me.line(args.out, spot).store(spot.i, x);
  });
}
FLOAT_KERNELS(batch_norm, BatchNorm)

template <class C> DEVICE void batch_norm_affine_grad(const BatchNorm &args) {
  Walker<C> me(args.sweep);
  auto sum = [&] {
    Pack<C> mean = me.load(args.mean), values = {}, products = {};
    me.each([&](Spot spot) {
      Pack<C> x = me.load(args.x, spot), dy = me.load(args.dy, spot);
      EACH(k) if (me.exists(spot, k)) values[k] += dy[k], products[k] += dy[k] * (x[k] - mean[k]);
    });
    Pack<Sums> sums;
    EACH(k) sums[k] = {values[k], products[k]};
    return sums;
  };
  total(me, args.totals, sum, [&](i64 c, Sums sums) {
    args.d_weight.set(c, C(sums.products * args.inverse_deviation<C>(c)));
    args.d_bias.set(c, C(sums.values));
  });
}
FLOAT_KERNELS(batch_norm_affine_grad, BatchNorm)

// This is the gradient where the statistics are those of x. What a shift and a stretch of the
// channel would explain is taken out of dy.
template <class C> DEVICE void batch_norm_input_grad(const BatchNorm &args) {
  Walker<C> me(args.sweep);
  Pack<C> mean = me.load(args.mean), gain = me.load(args.weight, 1);
  Pack<C> shift = me.load(args.d_bias), stretch = me.load(args.d_weight);
  EACH(k) {
    C inverse = args.inverse_deviation<C>(me.channel(k));
    gain[k] *= inverse, shift[k] /= C(args.count), stretch[k] *= inverse / C(args.count);
  }
  me.each([&](Spot spot) {
    Pack<C> x = me.load(args.x, spot), dy = me.load(args.dy, spot);
    EACH(k) dy[k] = (dy[k] - shift[k] - (x[k] - mean[k]) * stretch[k]) * gain[k];
    me.line(args.out, spot).store(spot.i, dy);
  });
}
FLOAT_KERNELS(batch_norm_input_grad, BatchNorm)
