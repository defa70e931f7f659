// What all the attention kernels take; see prim.Attention. Every dimension fits an int.
#pragma once
#include "philox.cuh"
#include "tile.cuh"

#define UNROLLED(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

// Heads is a batch of heads, each a matrix.
struct Heads {
  void *address;
  i64 batch_stride, head_stride, row_stride, column_stride;
  i64 heads, rows, columns;

  DEVICE i64 start(i64 batch, i64 head) const { return batch * batch_stride + head * head_stride; }
  template <class C> DEVICE Matrix<C> of(i64 batch, i64 head) const {
    return {(C *)address + start(batch, head), row_stride, int(rows), int(columns)};
  }
};

struct Attention {
  Heads query, key, value, out, stats, mask;  // the mask is optional, and its strides count bytes
  i64 mask_is_bool, diagonal;
  double scale;
  i64 drops;
  u64 dropout_key, dropout_block;
  double keep_gain;
  i64 keep_below;  // dropout keeps a weight if the top 24 bits of its word are below this
  float float_scale, float_keep_gain;  // most GPUs convert doubles slowly
  // Of the gradients. query_grad leaves the means for key_value_grad.
  Heads d_query, d_key, d_value, d_out, means;
  i64 column_tiles;  // of the result
  // The keys may be split into parts of so many. A query then has a row of part_sums, with
  // Σ exp(score - m)·value for each part, and one of part_stats, with m and Σ exp(score - m).
  i64 parts, part_keys;
  Heads part_sums, part_stats;
};

// kept_bits returns a bit for each of so many numbers of a draw, from the nth on: whether dropout
// keeps its weight. Inlined, the generator would hold registers even where nothing is dropped.
__device__ __noinline__ u32 kept_bits(u64 key, u64 block, u32 below, u64 n, u32 count) {
  u32 bits = 0, skipped = n % Width;
#pragma unroll 1
  for (u32 done = 0; done < skipped + count; done += Width) {
    Pack<u32> words = philox(key, block + (n + done) / Width);
    EACH(k) bits |= u32(words[k] >> 8 < below) << (done + k);
  }
  return bits >> skipped;
}

// A Query is the place of one query, and of its row of scores.
struct Query {
  int batch, head, position;

  template <class T> DEVICE T *row_of(const Heads &heads) const {
    return heads.of<T>(batch, head).from(position).first;
  }
  // records reads a row of floats as structs.
  template <class T> DEVICE T *records(const Heads &heads) const {
    return (T *)row_of<float>(heads);
  }
  template <class T> DEVICE T mask_at(const Attention &args, int key) const {
    return *(T *)(row_of<char>(args.mask) + key * args.mask.column_stride);
  }
  DEVICE u32 kept_keys(const Attention &args, int first, int count) const {
    u64 row = (batch * args.query.heads + head) * args.query.rows + position;
    u64 n = row * args.key.rows + first;
    return kept_bits(args.dropout_key, args.dropout_block, args.keep_below, n, count);
  }
  // cannot_see leaves the mask aside.
  DEVICE bool cannot_see(const Attention &args, int key) const {
    return position >= int(args.query.rows) || key >= int(args.key.rows) ||
           key - position > int(args.diagonal);
  }
};

// A Group is a block's tile of the queries that share a key head. Its rows go through the
// heads at one position, then at the next, so that all of them share one read of the keys.
// Several blocks may have the same tile, each with another piece of the work.
struct Group {
  const Attention &args;
  int batch, key_head, heads, top, rows, piece;

  DEVICE Group(const Attention &args, int tile_rows, u32 pieces) : args(args) {
    u32 n = blockIdx.x, key_heads = args.key.heads;
    heads = u32(args.query.heads) / key_heads;
    u32 all_rows = heads * args.query.rows, tiles = (all_rows + tile_rows - 1) / tile_rows;
    piece = n % pieces, n /= pieces;
    // The last queries see the most keys, so they start first.
    top = (tiles - 1 - n % tiles) * tile_rows, n /= tiles;
    rows = minimum<int>(all_rows - top, tile_rows);
    key_head = n % key_heads, batch = n / key_heads;
  }

  // query repeats the last row for those past it.
  DEVICE Query query(int row) const {
    u32 n = top + minimum(row, rows - 1);
    return {batch, key_head * heads + int(n % heads), int(n / heads)};
  }
  // keys_for returns how many keys a row may see, or less than none.
  DEVICE int keys_for(int row) const {
    return minimum(args.key.rows, query(row).position + 1 + args.diagonal);
  }
  template <class T> DEVICE Matrix<T> shared(const Heads &of) const {
    return of.of<T>(batch, key_head);
  }
};

// A Softmax is the largest of some scores, and the sum of exp(score - shift()) over them.
struct Softmax {
  float largest, sum;

  DEVICE float shift() const { return largest == lowest<float>() ? 0 : largest; }
  DEVICE float inverse() const { return sum == 0 ? 0 : 1 / sum; }
  DEVICE float normalized(float value) const { return sum == 0 ? 0 : value * inverse(); }

  DEVICE void write_stats(const Attention &args, Query query) const {
    float *stats = query.row_of<float>(args.stats);
    stats[0] = shift(), stats[1] = inverse();
  }
};
