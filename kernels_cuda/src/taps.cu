// Pools and resizing. A thread goes through all taps of one output, or of a Pack of neighbours.
#include "lines.cuh"

constexpr int Axes = 3;

// Taps are described at prim.Taps. Without weights and scales, each tap has the weight 1.
struct Taps {
  i64 length, count, step;
  const i64 *first, *end, *sources;
  const void *weights, *scales;  // stored in C

  template <class C, class F> DEVICE void each(i64 output, F visit) const {
    C scale = scales ? ((const C *)scales)[output] : 1;
#pragma unroll 1
    for (i64 tap = first[output], last = end[output]; tap < last; tap += step) {
      visit(sources ? sources[tap] : tap, weights ? ((const C *)weights)[tap] : scale);
    }
  }
};

// A Grid maps the contiguous src [outer, lengths..., inner] to dst [outer, counts..., inner].
struct Grid {
  Taps axes[Axes];
  char *dst, *src;
  i64 *places;  // optional
  DType dtype;
  i64 outer, inner;
  i64 packed;  // whether a thread has a Pack, and not one element
};

template <class C> struct Output {
  const Grid &grid;
  i64 index, inner, positions[Axes], outer;

  DEVICE explicit Output(const Grid &grid) : grid(grid) {
    outer = index = thread_number() * (grid.packed ? Width : 1);
    inner = take(grid.inner);
#pragma unroll
    for (int axis = Axes - 1; axis >= 0; axis--) positions[axis] = take(grid.axes[axis].count);
  }

  DEVICE i64 take(i64 base) {
    if (base == 1) return 0;
    i64 rest = u64(outer) / u64(base), digit = outer - rest * base;
    outer = rest;
    return digit;
  }

  DEVICE bool idle() const { return outer >= grid.outer; }
  DEVICE bool has(int k) const { return k == 0 || grid.packed; }

  // index_of returns where in src the tap at a place of the grid lies.
  DEVICE i64 index_of(i64 place) const {
    i64 places = grid.axes[0].length * grid.axes[1].length * grid.axes[2].length;
    return (outer * places + place) * grid.inner + inner;
  }

  DEVICE Pack<C> load(i64 place) const {
    Pack<C> values = {};
    with_stored<C>(grid.dtype, grid.src, [&](auto *p) { load_as(p, index_of(place), values); });
    return values;
  }

  DEVICE void store(Pack<C> values) const {
    with_stored<C>(grid.dtype, grid.dst, [&](auto *p) { store_as(p, values); });
  }

  template <class T> DEVICE void load_as(T *p, i64 at, Pack<C> &values) const {
    if (grid.packed) {
      Pack<T> stored = ((Pack<T> *)p)[u64(at) / Width];
      EACH(k) values[k] = C(stored[k]);
    } else {
      values[0] = C(p[at]);
    }
  }

  template <class T> DEVICE void store_as(T *p, Pack<C> values) const {
    Pack<T> stored;
    EACH(k) stored[k] = convert<T>(values[k]);
    if (grid.packed) ((Pack<T> *)p)[u64(index) / Width] = stored;
    else p[index] = stored[0];
  }

  // sum weighs what term returns for each place, one axis after another.
  template <int axis = 0, class F> DEVICE Pack<C> sum(F term, i64 place = 0) const {
    if constexpr (axis == Axes) {
      return term(place);
    } else {
      Pack<C> total = {};
      grid.axes[axis].each<C>(positions[axis], [&](i64 source, C weight) {
        Pack<C> part = sum<axis + 1>(term, place * grid.axes[axis].length + source);
        EACH(k) total[k] += weight * part[k];
      });
      return total;
    }
  }

  // each visits the places in row-major order.
  template <int axis = 0, class F> DEVICE void each(F visit, i64 place = 0) const {
    if constexpr (axis == Axes) {
      visit(place);
    } else {
      grid.axes[axis].each<C>(positions[axis], [&](i64 source, C) {
        each<axis + 1>(visit, place * grid.axes[axis].length + source);
      });
    }
  }
};

template <class C> DEVICE void sum_over_grid(const Grid &args) {
  Output<C> mine(args);
  if (!mine.idle()) mine.store(mine.sum([&](i64 place) { return mine.load(place); }));
}
FLOAT_KERNELS(sum_over_grid, Grid)

template <class C> DEVICE void largest_over_grid(const Grid &args) {
  Output<C> mine(args);
  if (mine.idle()) return;
  Pack<C> largest;
  Pack<i64> winners;
  EACH(k) largest[k] = lowest<C>(), winners[k] = -1;
  mine.each([&](i64 place) {
    Pack<C> x = mine.load(place);
    EACH(k) {
      bool wins = winners[k] < 0 || (largest[k] == largest[k] && !(x[k] <= largest[k]));
      if (wins) largest[k] = x[k], winners[k] = place;
    }
  });
  mine.store(largest);
  if (args.places) EACH(k) if (mine.has(k)) args.places[mine.index + k] = maximum(winners[k], 0LL);
}
FLOAT_KERNELS(largest_over_grid, Grid)

// Here the taps are transposed: they are the windows that may have chosen this element.
template <class C> DEVICE void spread_to_largest(const Grid &args) {
  Output<C> mine(args);
  if (mine.idle()) return;
  i64 own = 0;
#pragma unroll
  for (int axis = 0; axis < Axes; axis++) own = own * args.axes[axis].count + mine.positions[axis];
  Pack<C> sum = {};
  mine.each([&](i64 window) {
    Pack<C> y = mine.load(window);
    EACH(k) if (mine.has(k) && args.places[mine.index_of(window) + k] == own) sum[k] += y[k];
  });
  mine.store(sum);
}
FLOAT_KERNELS(spread_to_largest, Grid)
