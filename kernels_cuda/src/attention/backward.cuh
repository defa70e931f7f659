// The gradients of attention on tensor cores. One kernel keeps queries in registers and the other
// keys. Each computes the weights again, so no two blocks add to the same element.
#pragma once
#include "attention/weights.cuh"

// The registers hold two strips and two results, so the widest heads take several blocks.
template <int Depth> constexpr int GradColumns = Depth <= 128 ? Depth : 64;

// A Summary is what the gradients need of a query's whole row. The mean of its weights' gradients
// has two parts, as in attention.cu: an estimate from the rounded result, and the rest.
struct alignas(16) Summary {
  float largest, inverse, estimate, rest;

  DEVICE float weight(float score) const { return quick_exp(score - largest) * inverse; }
};

// start_summary leaves the rest at zero. A whole quad must call it for the same query.
template <class T> DEVICE Summary start_summary(const Attention &args, Query query) {
  auto *out = query.row_of<T>(args.out), *d_out = query.row_of<T>(args.d_out);
  float estimate = 0;
#pragma unroll 2
  for (int column = lane() % 4 * Width; column < args.out.columns; column += 4 * Width) {
    Pack<T> a = *(Pack<T> *)(out + column), b = *(Pack<T> *)(d_out + column);
    EACH(k) estimate += float(a[k]) * float(b[k]);
  }
  float *stats = query.row_of<float>(args.stats);
  return {stats[0], stats[1], quad_sum(estimate), 0};
}

template <class T, int Depth> DEVICE void query_grad(const Attention &args) {
  constexpr int Step = Tile<T, Depth>::Rows, Columns = GradColumns<Depth>;
  __shared__ Tile<T, Depth> keys[2], values[2];
  Group group(args, BlockRows, args.column_tiles);
  WarpQueries rows(group);
  int left = Columns == Depth ? 0 : group.piece * Columns;
  Summary summary[2] = {start_summary<T>(args, rows.mine[0]), start_summary<T>(args, rows.mine[1])};
  auto queries = rows.strip<T, Depth>(args.query), d_out = rows.strip<T, Depth>(args.d_out);
  Square d_query[Columns / Edge] = {}, mean_key[Columns / Edge] = {};

  auto load = [&](int stage, int first) {
    keys[stage].start_loading(group.shared<T>(args.key).from(first));
    values[stage].start_loading(group.shared<T>(args.value).from(first));
  };
  auto use = [&](int stage, int first) {
#pragma unroll 1
    for (int top = 0; top < Step && first + top < rows.end; top += Edge) {
      Dropout dropout(args, rows.against(first + top));
      Square weights = keys[stage].dots(queries, top), grads = values[stage].dots(d_out, top);
      weights = rows.scores(args, weights, first + top);
      dropout.apply(grads);
      ELEMENTS(e) {
        Summary &row = summary[Square::half(e)];
        weights[e] = row.weight(weights[e]);
        row.rest += grads[e] = weights[e] * (grads[e] - row.estimate);
      }
      keys[stage].add_product(d_query, grads, top, left);
      keys[stage].add_product(mean_key, weights, top, left);
    }
  };
  pipeline(0, group.keys_for(BlockRows - 1), Step, load, use);

  UNROLLED(half, 2) summary[half].rest = quad_sum(summary[half].rest);
  UNROLLED(k, Columns / Edge) ELEMENTS(e) {
    d_query[k][e] -= summary[Square::half(e)].rest * mean_key[k][e];
  }
  UNROLLED(half, 2) if (rows.row(half) < group.rows) {
    Query query = rows.mine[half];
    T *row = query.row_of<T>(args.d_query);
    store_row(row + left, d_query, half, args.d_query.columns - left, args.float_scale);
    if (left == 0 && lane() % 4 == 0) *query.records<Summary>(args.means) = summary[half];
  }
}

// KeyTile is the 64 keys, and the columns, whose gradients a block writes.
struct KeyTile {
  int batch, head, top, piece;

  DEVICE explicit KeyTile(const Attention &args) {
    u32 n = blockIdx.x, pieces = args.column_tiles, heads = args.key.heads;
    u32 tiles = (args.key.rows + BlockRows - 1) / BlockRows;
    piece = n % pieces, n /= pieces;
    top = n % tiles * BlockRows, n /= tiles;
    head = n % heads, batch = n / heads;
  }

  DEVICE int key(int half) const { return top + warp_top() + Square::row(half); }
  // row_of repeats the last row for those past it.
  template <class T> DEVICE T *row_of(const Heads &of, int half) const {
    return of.of<T>(batch, head).from(minimum<int>(key(half), of.rows - 1)).first;
  }
  template <class T, int Depth> DEVICE Strip<T, Depth> strip(const Heads &of) const {
    return {row_of<T>(of, 0), row_of<T>(of, 1), int(of.columns)};
  }
};

// Here a square has a row for each key, and the sums go over every head that the key serves.
template <class T, int Depth> DEVICE void key_value_grad(const Attention &args) {
  constexpr int Step = Tile<T, Depth>::Rows, Columns = GradColumns<Depth>;
  __shared__ Tile<T, Depth> queries[2], d_out[2];
  __shared__ Summary summaries[2][Step];
  KeyTile tile(args);
  int left = Columns == Depth ? 0 : tile.piece * Columns, first_key = tile.top + warp_top();
  int length = args.query.rows, diagonal = args.diagonal;
  int heads = u32(args.query.heads) / u32(args.key.heads);
  auto keys = tile.strip<T, Depth>(args.key), values = tile.strip<T, Depth>(args.value);
  Square d_key[Columns / Edge] = {}, d_value[Columns / Edge] = {};

#pragma unroll 1
  for (int head = tile.head * heads; head < (tile.head + 1) * heads; head++) {
    auto load = [&](int stage, int first) {
      queries[stage].start_loading(args.query.of<T>(tile.batch, head).from(first));
      d_out[stage].start_loading(args.d_out.of<T>(tile.batch, head).from(first));
      if (threadIdx.x >= Step) return;
      Query query = {tile.batch, head, minimum<int>(first + threadIdx.x, length - 1)};
      Summary *summary = query.records<Summary>(args.means);
      copy_async(&summaries[stage][threadIdx.x], summary, sizeof(Summary));
    };
    auto use = [&](int stage, int first) {
#pragma unroll 1
      for (int top = 0; top < Step && first + top < length; top += Edge) {
        int position = first + top, ahead = first_key - position;
        if (first_key >= int(args.key.rows) || ahead - (Edge - 1) > diagonal) continue;
        KeyRows rows = {{tile.batch, head, position}, first_key};
        Dropout dropout(args, rows);
        Square weights = queries[stage].dots(keys, top), grads = d_out[stage].dots(values, top);
        score(args, weights, rows, position + Edge <= length && ahead + Edge - 1 <= diagonal);
        dropout.apply(grads);
        ELEMENTS(e) {
          Summary column = summaries[stage][top + Square::column(e)];
          weights[e] = column.weight(weights[e]);
          grads[e] = weights[e] * (grads[e] - column.estimate - column.rest);
        }
        dropout.apply(weights);
        d_out[stage].add_product(d_value, weights, top, left);
        queries[stage].add_product(d_key, grads, top, left);
      }
    };
    pipeline(maximum<i64>(tile.top - args.diagonal, 0), length, Step, load, use);
  }

  UNROLLED(half, 2) if (tile.key(half) < args.key.rows) {
    T *key_row = tile.row_of<T>(args.d_key, half), *value_row = tile.row_of<T>(args.d_value, half);
    store_row(key_row + left, d_key, half, args.d_key.columns - left, args.float_scale);
    store_row(value_row + left, d_value, half, args.d_value.columns - left, 1);
  }
}
