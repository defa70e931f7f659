// Fills, conversions and selection.
#include "lines.cuh"

struct Fill {
  Space space;
  Operand dst;
  Scalar value;
};

template <class C> DEVICE void fill(const Fill &args) {
  Share<C> mine(args.space);
  C value = args.value.as<C>();
  if (!mine.idle()) mine.store(args.dst, {{value, value, value, value}});
}
ALL_KERNELS(fill, Fill)

struct Iota {
  i64 *dst;
  i64 count;
};

DEVICE void count_up(const Iota &args) {
  i64 i = thread_number();
  if (i < args.count) args.dst[i] = i;
}
KERNEL(iota, Iota, count_up)

struct Copy {
  Space space;
  Operand dst, src;
};

// rounded_to_odd gives a float that rounds to 16 bits as x itself would. The nearest one might
// fall on a tie that x is not on.
DEVICE float rounded_to_odd(double x) {
  float nearest = x;
  u32 bits = __float_as_uint(nearest);
  if (nearest == x || x != x || bits % 2 == 1) return nearest;
  return __uint_as_float(fabs(nearest) > fabs(x) ? bits - 1 : bits + 1);
}

// store_any is Line::store for a dtype that need not be computed in C.
template <class C> DEVICE void store_any(Line<C> dst, i64 i, Pack<C> values) {
  auto store = [&](auto *p) { dst.store_as(p, i, values); };
  if (dst.of.dtype == Bool) return store((bool *)dst.of.address);
  switch (compute_type(dst.of.dtype)) {
    case Float32: return with_stored<float>(dst.of.dtype, dst.of.address, store);
    case Float64: return with_stored<double>(dst.of.dtype, dst.of.address, store);
    case Int64: return with_stored<i64>(dst.of.dtype, dst.of.address, store);
    default: no_kernel();
  }
}

template <class C> DEVICE void copy(const Copy &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> values = mine.load(args.src);
  if (!same<C, float> && (args.dst.dtype == Float16 || args.dst.dtype == Bfloat16)) {
    Pack<float> floats;
    EACH(k) floats[k] = rounded_to_odd(values[k]);
    Share<float>(args.space).store(args.dst, floats);
  } else {
    store_any(mine.in(args.dst), mine.i, values);
  }
}
ALL_KERNELS(copy, Copy)

// transpose is a copy within one dtype whose src is contiguous across its lines
// and dst along them. A tile in shared memory makes both sides coalesce.
template <class C> DEVICE void transpose(const Copy &args) {
  constexpr int Tile = 32;
  __shared__ C tile[Tile][Tile + 1];  // the extra column avoids bank conflicts
  const Space &space = args.space;
  u32 across = (space.length + Tile - 1) / Tile;
  i64 top = i64(blockIdx.x / across) * Tile, left = i64(blockIdx.x % across) * Tile;
  int x = threadIdx.x % Tile, first = threadIdx.x / Tile, rows = blockDim.x / Tile;

  if (top + x < space.lines) {
    Line<C> src(space, args.src, top + x);
    for (int y = first; y < Tile && left + y < space.length; y += rows) tile[x][y] = src.at(left + y);
  }
  __syncthreads();
  if (left + x < space.length) {
    for (int y = first; y < Tile && top + y < space.lines; y += rows) {
      Line<C>(space, args.dst, top + y).set(left + x, tile[y][x]);
    }
  }
}
ALL_KERNELS(transpose, Copy)

struct Where {
  Space space;
  Operand dst, condition, a, b;
};

template <class C> DEVICE void where(const Where &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> condition = {}, a = mine.load(args.a), b = mine.load(args.b);
  mine.in(args.condition).load_as((unsigned char *)args.condition.address, mine.i, condition);
  EACH(k) a[k] = condition[k] != 0 ? a[k] : b[k];
  mine.store(args.dst, a);
}
ALL_KERNELS(where, Where)
