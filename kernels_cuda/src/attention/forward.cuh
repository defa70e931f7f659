// Attention on tensor cores. A block takes 64 rows of a Group through all the keys, or one part
// of them, and rescales its sums whenever it meets a larger score.
#pragma once
#include "attention/weights.cuh"

// raise_to makes room in a row's sums for scores up to largest.
template <int Count>
DEVICE void raise_to(float largest, Softmax &softmax, Square (&sums)[Count], int half) {
  float before = softmax.largest;
  softmax.largest = fmaxf(before, largest);
  float shrink = quick_exp(before - softmax.shift());
  softmax.sum *= shrink;
  UNROLLED(k, Count) ELEMENTS(e) if (Square::half(e) == half) sums[k][e] *= shrink;
}

template <class T, int Count>
DEVICE void write_row(const Group &group, Query query, Softmax softmax, Square (&sums)[Count],
                      int half) {
  const Attention &args = group.args;
  int columns = args.out.columns;
  bool leads_quad = lane() % 4 == 0;
  if (args.parts == 1) {
    if (leads_quad) softmax.write_stats(args, query);
    T *out = query.row_of<T>(args.out);
    float inverse = softmax.inverse();
    each_pair(sums, half, columns, [&](int column, float low, float high) {
      *(u32 *)(out + column) = softmax.sum == 0 ? 0 : pair_of<T>(low * inverse, high * inverse);
    });
    return;
  }
  if (leads_quad) query.records<Softmax>(args.part_stats)[group.piece] = softmax;
  float *part = query.row_of<float>(args.part_sums) + group.piece * columns;
  each_pair(sums, half, columns, [&](int column, float low, float high) {
    part[column] = low, part[column + 1] = high;
  });
}

template <class T, int Depth> DEVICE void attend(const Attention &args) {
  constexpr int Step = Tile<T, Depth>::Rows, Squares = Step / Edge;
  __shared__ Tile<T, Depth> keys[2], values[2];
  Group group(args, BlockRows, args.parts);
  WarpQueries rows(group);
  auto queries = rows.strip<T, Depth>(args.query);
  Square sums[Depth / Edge] = {};
  // Each lane of a quad has the row's largest score, but only its own share of the sum.
  Softmax softmax[2] = {{lowest<float>(), 0}, {lowest<float>(), 0}};

  auto load = [&](int stage, int first) {
    keys[stage].start_loading(group.shared<T>(args.key).from(first));
    values[stage].start_loading(group.shared<T>(args.value).from(first));
  };
  auto use = [&](int stage, int first) {
    if (first >= rows.end) return;
    Square weights[Squares];
    float largest[2] = {lowest<float>(), lowest<float>()};
    UNROLLED(k, Squares) weights[k] = keys[stage].dots(queries, k * Edge);
    UNROLLED(k, Squares) {
      weights[k] = rows.scores(args, weights[k], first + k * Edge);
      ELEMENTS(e) largest[Square::half(e)] = fmaxf(largest[Square::half(e)], weights[k][e]);
    }
    UNROLLED(half, 2) raise_to(quad_max(largest[half]), softmax[half], sums, half);
    UNROLLED(k, Squares) ELEMENTS(e) {
      Softmax &row = softmax[Square::half(e)];
      row.sum += weights[k][e] = quick_exp(weights[k][e] - row.shift());
    }
    UNROLLED(k, Squares) Dropout(args, rows.against(first + k * Edge)).apply(weights[k]);
    UNROLLED(k, Squares) values[stage].add_product(sums, weights[k], k * Edge, 0);
  };
  int first = group.piece * args.part_keys;  // a multiple of Step
  int end = minimum<i64>(first + args.part_keys, group.keys_for(BlockRows - 1));
  pipeline(first, end, Step, load, use);

  UNROLLED(half, 2) softmax[half].sum = quad_sum(softmax[half].sum);
  UNROLLED(half, 2) if (rows.row(half) < group.rows) {
    write_row<T>(group, rows.mine[half], softmax[half], sums, half);
  }
}
