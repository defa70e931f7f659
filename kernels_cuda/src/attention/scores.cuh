// Scores and dropout, one at a time, for the kernels that use no tensor cores.
#pragma once
#include "attention/operands.cuh"

template <class C> DEVICE C score(const Attention &args, C dot, Query query, int key) {
  if (query.cannot_see(args, key)) return lowest<C>();
  dot = unfused_product(dot, C(args.scale));  // the largest score must cancel exactly
  if (!args.mask.address) return dot;
  i64 n = query.mask_index(args, key);
  if (args.mask_is_bool) return ((unsigned char *)args.mask.address)[n] ? dot : lowest<C>();
  return dot + ((C *)args.mask.address)[n];
}

__device__ __noinline__ float unit_at(u64 key, u64 block, u64 n) {
  Pack<u32> words = philox(key, block + n / Width);
  return unit(n & 2 ? (n & 1 ? words[3] : words[2]) : (n & 1 ? words[1] : words[0]));
}

// dropout returns the factor of a weight.
template <class C> DEVICE C dropout(const Attention &args, Query query, int key) {
  if (!args.drops) return 1;
  float drawn = unit_at(args.dropout_key, args.dropout_block, query.draw_index(args, key));
  return drawn < float(args.keep_chance) ? C(args.keep_gain) : 0;
}
