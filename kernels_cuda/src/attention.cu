// Attention that never holds more than a tile of its scores, in float or double. A
// block writes 64 rows and 64 columns of its result, and the gradients compute
// the scores again.
#include "attention/scores.cuh"

// A Place is the tile of a result that a block writes.
struct Place {
  int batch, head, top, left;

  DEVICE Place(const Attention &args, const Heads &result) {
    u32 n = blockIdx.x, row_tiles = (result.rows + Side - 1) / Side, column_tiles = args.column_tiles, heads = result.heads;
    left = n % column_tiles * Side, n /= column_tiles;
    top = n % row_tiles * Side, n /= row_tiles;
    head = n % heads, batch = n / heads;
  }
};

// A Head is one query head with the keys and values that serve it.
template <class C> struct Head {
  const Attention &args;
  int batch, head, key_head;

  DEVICE Head(const Attention &args, int batch, int head)
      : args(args), batch(batch), head(head), key_head(u32(head) / u32(args.query.heads / args.key.heads)) {}
  DEVICE Matrix<C> by_query(const Heads &heads, int first) const { return heads.of<C>(batch, head).from(first); }
  DEVICE Matrix<C> by_key(const Heads &heads, int first) const { return heads.of<C>(batch, key_head).from(first); }

  // note writes two numbers for a query, from only one of the threads that know them.
  DEVICE void note(const Heads &pairs, Place place, int query, C a, C b) const {
    Matrix<C> pair = by_query(pairs, query);
    if (place.left == 0 && patch_left() == 0 && pair.rows > 0) pair.first[0] = a, pair.first[1] = b;
  }

  // keys_for returns how many keys the tile of queries from first on may see.
  DEVICE int keys_for(int first) const { return minimum(args.key.rows, first + Side + args.diagonal); }

  DEVICE C score(C dot, int query, int key) const { return ::score(args, dot, {batch, head, query}, key); }
  DEVICE C dropout(int query, int key) const { return ::dropout<C>(args, {batch, head, query}, key); }

  // recover turns a dot product into its weight, and the gradient of that weight after
  // dropout into the one before. It returns the dropout's factor.
  DEVICE C recover(C &dot, C &gradient, int query, int key) const {
    C value = score(dot, query, key);
    if (value == lowest<C>()) return dot = gradient = 0;
    C *stats = by_query(args.stats, query).first, kept = dropout(query, key);
    dot = exp(value - stats[0]) * stats[1];
    gradient *= kept;
    return kept;
  }
};

template <class C> DEVICE void attend(const Attention &args) {
  __shared__ Tiles<C> tiles;
  Place place(args, args.out);
  Head<C> head(args, place.batch, place.head);
  Patch<C> out = {};
  Pack<C> largest, sum = {};
  EACH(i) largest[i] = lowest<C>();

  for (int first = 0; first < head.keys_for(place.top); first += Side) {
    Patch<C> weights = tiles.dots(head.by_query(args.query, place.top), head.by_key(args.key, first));
    EACH(i) {
      int query = place.top + patch_top() + i, key = first + patch_left();
      C raised = largest[i];
      EACH(j) raised = maximum(raised, weights[i][j] = head.score(weights[i][j], query, key + j));
      raised = across_row(raised, [](C a, C b) { return maximum(a, b); });
      C shift = raised == lowest<C>() ? 0 : raised, shrink = exp(largest[i] - shift);
      largest[i] = raised, sum[i] *= shrink;
      EACH(j) {
        C weight = exp(weights[i][j] - shift);
        sum[i] += weight, out[i][j] *= shrink;
        weights[i][j] = weight == 0 ? 0 : weight * head.dropout(query, key + j);
      }
    }
    tiles.add_product(out, weights, head.by_key(args.value, first).from(0, place.left));
  }

  EACH(i) {
    C total = row_sum(sum[i]), inverse = total == 0 ? 0 : 1 / total;
    EACH(j) out[i][j] = total == 0 ? 0 : out[i][j] * inverse;
    head.note(args.stats, place, place.top + patch_top() + i, total == 0 ? 0 : largest[i], inverse);
  }
  head.by_query(args.out, place.top).from(0, place.left).store(out);
}

// A score's gradient is its weight times how far the weight's gradient lies from the
// mean of the row. Where one weight is nearly 1 that difference is below the mean's
// rounding, so the mean is kept in two parts: the estimate Σ d_out·out, and the rest.
template <class C> DEVICE void query_grad(const Attention &args) {
  __shared__ Tiles<C> tiles;
  Place place(args, args.query);
  Head<C> head(args, place.batch, place.head);
  int top = place.top + patch_top();
  Pack<C> estimate = {}, rest = {};
  EACH(i) {
    Matrix<C> out = head.by_query(args.out, top + i), d_out = head.by_query(args.d_out, top + i);
#pragma unroll 1
    for (int n = threadIdx.x % Across; n < out.columns; n += Across) estimate[i] += out.at(0, n) * d_out.at(0, n);
    estimate[i] = row_sum(estimate[i]);
  }

  Patch<C> d_query = {}, mean_key = {};
  for (int first = 0; first < head.keys_for(place.top); first += Side) {
    Matrix<C> keys = head.by_key(args.key, first);
    Patch<C> weights = tiles.dots(head.by_query(args.query, place.top), keys);
    Patch<C> grads = tiles.dots(head.by_query(args.d_out, place.top), head.by_key(args.value, first));
    EACH(i) EACH(j) {
      head.recover(weights[i][j], grads[i][j], top + i, first + patch_left() + j);
      rest[i] += grads[i][j] = weights[i][j] * (grads[i][j] - estimate[i]);
    }
    tiles.add_product(d_query, grads, keys.from(0, place.left));
    tiles.add_product(mean_key, weights, keys.from(0, place.left));
  }

  EACH(i) {
    rest[i] = row_sum(rest[i]);
    EACH(j) d_query[i][j] = (d_query[i][j] - rest[i] * mean_key[i][j]) * C(args.scale);
    head.note(args.means, place, top + i, estimate[i], rest[i]);
  }
  head.by_query(args.d_query, place.top).from(0, place.left).store(d_query);
}

// Here a tile has a row for each key, and sums over the queries of every head that it serves.
template <class C> DEVICE void key_value_grad(const Attention &args) {
  __shared__ Tiles<C> tiles;
  Place place(args, args.key);
  Patch<C> d_key = {}, d_value = {};
  int group = args.query.heads / args.key.heads;
  for (int member = 0; member < group; member++) {
    Head<C> head(args, place.batch, place.head * group + member);
    for (int first = maximum<i64>(place.top - args.diagonal, 0); first < args.query.rows; first += Side) {
      Matrix<C> queries = head.by_query(args.query, first), d_out = head.by_query(args.d_out, first);
      Patch<C> weights = tiles.dots(head.by_key(args.key, place.top), queries);
      Patch<C> grads = tiles.dots(head.by_key(args.value, place.top), d_out);
      EACH(j) {
        int query = first + patch_left() + j;
        Matrix<C> mean = head.by_query(args.means, query);
        C estimate = mean.at(0, 0), rest = mean.at(0, 1);
        EACH(i) {
          C kept = head.recover(weights[i][j], grads[i][j], query, place.top + patch_top() + i);
          grads[i][j] = weights[i][j] * (grads[i][j] - estimate - rest) * C(args.scale);
          weights[i][j] *= kept;
        }
      }
      tiles.add_product(d_value, weights, d_out.from(0, place.left));
      tiles.add_product(d_key, grads, queries.from(0, place.left));
    }
  }
  args.d_key.of<C>(place.batch, place.head).from(place.top, place.left).store(d_key);
  args.d_value.of<C>(place.batch, place.head).from(place.top, place.left).store(d_value);
}

// Smaller blocks than the other kernels' leave each thread more registers.
#undef MAX_THREADS
#define MAX_THREADS TileThreads
FLOAT_KERNELS(attend, Attention)
FLOAT_KERNELS(query_grad, Attention)
FLOAT_KERNELS(key_value_grad, Attention)
