// Masks and dropout for a Square of scores, whose rows are either queries or keys.
#pragma once
#include "attention/squares.cuh"

DEVICE float quick_exp(float x) { return quick_exp2(x * 1.44269504f); }

// kept_keys returns a bit for each of the eight keys from first: whether dropout keeps it.
DEVICE u32 kept_keys(const Attention &args, Query query, int first) {
  u64 n = query.draw_index(args, first);
  u32 bits = 0, skipped = n % Width;
#pragma unroll 1
  for (u32 done = 0; done < skipped + 8; done += Width) {
    Pack<u32> words = philox(args.dropout_key, args.dropout_block + (n + done) / Width);
    EACH(k) bits |= u32(unit(words[k]) < float(args.keep_chance)) << (done + k);
  }
  return bits >> skipped;
}

// QueryRows and KeyRows say which query and key each element of a square belongs to. In kept,
// each lane draws for eight keys of one query, and then collects a bit for each of its elements.
struct QueryRows {
  Query upper, lower;
  int first_key;

  DEVICE Query query(int e) const { return Square::half(e) ? lower : upper; }
  DEVICE int key(int e) const { return first_key + Square::column(e); }

  DEVICE u32 kept(const Attention &args) const {
    u32 drawn = kept_keys(args, lane() % 2 ? lower : upper, first_key + lane() / 2 % 2 * 8), bits = 0;
    UNROLLED(n, 4) {
      bits |= (__shfl_sync(AllLanes, drawn, lane() / 4 * 4 + n) >> Square::column(0) & 3) << 2 * n;
    }
    return bits;
  }
};

struct KeyRows {
  Query first_query;
  int first_key;

  DEVICE Query at(int column) const {
    return {first_query.batch, first_query.head, first_query.position + column};
  }
  DEVICE Query query(int e) const { return at(Square::column(e)); }
  DEVICE int key(int e) const { return first_key + Square::row(Square::half(e)); }

  DEVICE u32 kept(const Attention &args) const {
    u32 drawn = kept_keys(args, at(lane() % Edge), first_key + lane() / Edge * 8), bits = 0;
    ELEMENTS(e) {
      u32 theirs = __shfl_sync(AllLanes, drawn, Square::column(e) + Square::half(e) * Edge);
      bits |= (theirs >> Square::row(0) & 1) << e;
    }
    return bits;
  }
};

// score turns dot products into scores. In a whole square, only the mask can hide a key.
template <class Rows> DEVICE void score(const Attention &args, Square &dots, Rows rows, bool whole) {
  ELEMENTS(e) dots[e] = unfused_product(dots[e], float(args.scale));  // the largest must cancel exactly
  // Elements past the end read the mask's last ones, so that no load waits for a branch.
  auto index = [&](int e) {
    Query query = rows.query(e);
    query.position = minimum<int>(query.position, args.query.rows - 1);
    return query.mask_index(args, minimum<int>(rows.key(e), args.key.rows - 1));
  };
  if (args.mask_is_bool) {
    ELEMENTS(e) dots[e] = ((unsigned char *)args.mask.address)[index(e)] ? dots[e] : lowest<float>();
  } else if (args.mask.address) {
    ELEMENTS(e) dots[e] += ((float *)args.mask.address)[index(e)];
  }
  if (whole) return;
  ELEMENTS(e) dots[e] = rows.query(e).cannot_see(args, rows.key(e)) ? lowest<float>() : dots[e];
}

struct Dropout {
  const Attention &args;
  u32 kept;

  template <class Rows>
  DEVICE Dropout(const Attention &args, Rows rows) : args(args), kept(args.drops ? rows.kept(args) : 0) {}

  DEVICE void apply(Square &square) const {
    if (args.drops) ELEMENTS(e) square[e] *= kept >> e & 1 ? float(args.keep_gain) : 0;
  }
};

// WarpQueries are a warp's 16 rows of a Group.
struct WarpQueries {
  Query mine[2];     // this lane's, in each half
  int all_see, end;  // how many keys each of the rows may see, and how many any may

  DEVICE explicit WarpQueries(const Group &group)
      : mine{group.query(row(0)), group.query(row(1))},
        all_see(group.keys_for(warp_top())),
        end(warp_top() < group.rows ? group.keys_for(warp_top() + Edge - 1) : 0) {}

  static DEVICE int row(int half) { return warp_top() + Square::row(half); }
  DEVICE QueryRows against(int first_key) const { return {mine[0], mine[1], first_key}; }

  template <class T, int Depth> DEVICE Strip<T, Depth> strip(const Heads &of) const {
    return {mine[0].row_of<T>(of), mine[1].row_of<T>(of), int(of.columns)};
  }

  DEVICE Square scores(const Attention &args, Square dots, int first_key) const {
    score(args, dots, against(first_key), first_key + Edge <= all_see);
    return dots;
  }
};
