// Copies, clipping and norms of whole lists of tensors.
#include "lists.cuh"

struct Pair {
  Vector dst, src;
};

// Rescale sets dst to factor·src, kept within ±limit.
struct Rescale {
  List<Pair> list;
  double factor, limit;
};

template <class C> DEVICE void rescale_all(const Rescale &args) {
  Item<Pair> item = args.list.mine();
  C factor = args.factor, limit = args.limit;
  my_pieces<C>(item, [&](Piece<C> piece) {
    Pack<C> x = piece.load(item.of.src);
    EACH(k) x[k] = minimum(maximum(x[k] * factor, -limit), limit);
    piece.store(item.of.dst, x);
  });
}
FLOAT_KERNELS(rescale_all, Rescale)

struct Squares {
  List<Vector> list;
  char *partials, *sums;  // of each chunk, and of each item
};

template <class C> DEVICE void chunk_squares(const Squares &args) {
  Item<Vector> item = args.list.mine();
  C sum = 0;
  my_pieces<C>(item, [&](Piece<C> piece) {
    Pack<C> x = piece.load(item.of);
    sum += (x[0] * x[0] + x[1] * x[1]) + (x[2] * x[2] + x[3] * x[3]);
  });
  sum = Team(true).sum(sum);
  if (threadIdx.x == 0) ((C *)args.partials)[blockIdx.x] = sum;
}
FLOAT_KERNELS(chunk_squares, Squares)

// A block adds up the chunks of one item.
template <class C> DEVICE void item_squares(const Squares &args) {
  Item<Vector> item = args.list.items()[blockIdx.x];
  const C *partials = (C *)args.partials + item.first_block;
  C sum = 0;
  for (i64 i = threadIdx.x; i * Chunk < item.length; i += blockDim.x) sum += partials[i];
  sum = Team(true).sum(sum);
  if (threadIdx.x == 0) ((C *)args.sums)[blockIdx.x] = sum;
}
FLOAT_KERNELS(item_squares, Squares)
