// Masks and dropout for a Square of scores, whose rows are either queries or keys.
#pragma once
#include "attention/squares.cuh"

DEVICE float quick_exp(float x) { return quick_exp2(x * 1.44269504f); }

// QueryRows and KeyRows say which query and key each element of a square belongs to.
// Elements past the end read the mask's last ones, so that no load waits for a branch. In kept,
// each lane draws for eight keys of one query, and then collects a bit for each of its elements.
struct QueryRows {
  Query upper, lower;
  int first_key;

  DEVICE Query query(int e) const { return Square::half(e) ? lower : upper; }
  DEVICE int key(int e) const { return first_key + Square::column(e); }

  template <class T> DEVICE T mask_at(const Attention &args, int e) const {
    return query(e).mask_at<T>(args, minimum<int>(key(e), args.key.rows - 1));
  }

  DEVICE u32 kept(const Attention &args) const {
    Query query = lane() % 2 ? lower : upper;
    u32 drawn = query.kept_keys(args, first_key + lane() / 2 % 2 * 8, 8), bits = 0;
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

  template <class T> DEVICE T mask_at(const Attention &args, int e) const {
    Query real = query(e);
    real.position = minimum<int>(real.position, args.query.rows - 1);
    return real.mask_at<T>(args, minimum<int>(key(e), args.key.rows - 1));
  }

  DEVICE u32 kept(const Attention &args) const {
    u32 drawn = at(lane() % Edge).kept_keys(args, first_key + lane() / Edge * 8, 8), bits = 0;
    ELEMENTS(e) {
      u32 theirs = __shfl_sync(AllLanes, drawn, Square::column(e) + Square::half(e) * Edge);
      bits |= (theirs >> Square::row(0) & 1) << e;
    }
    return bits;
  }
};

// score turns dot products into scores. In a whole square, only the mask can hide a key.
template <class Rows>
DEVICE void score(const Attention &args, Square &dots, Rows rows, bool whole) {
  // Unfused, since the largest score must cancel exactly.
  ELEMENTS(e) dots[e] = unfused_product(dots[e], args.float_scale);
  if (args.mask_is_bool) {
    ELEMENTS(e) dots[e] = rows.template mask_at<unsigned char>(args, e) ? dots[e] : lowest<float>();
  } else if (args.mask.address) {
    ELEMENTS(e) dots[e] += rows.template mask_at<float>(args, e);
  }
  if (whole) return;
  ELEMENTS(e) dots[e] = rows.query(e).cannot_see(args, rows.key(e)) ? lowest<float>() : dots[e];
}

struct Dropout {
  const Attention &args;
  u32 kept;

  template <class Rows>
  DEVICE Dropout(const Attention &args, Rows rows)
      : args(args), kept(args.drops ? rows.kept(args) : 0) {}

  DEVICE void apply(Square &square) const {
    if (args.drops) ELEMENTS(e) square[e] *= kept >> e & 1 ? args.float_keep_gain : 0;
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
