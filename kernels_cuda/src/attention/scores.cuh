// Scores and dropout, one at a time, for the kernels that use no tensor cores.
#pragma once
#include "attention/operands.cuh"

template <class C> DEVICE C score(const Attention &args, C dot, Query query, int key) {
  if (query.cannot_see(args, key)) return lowest<C>();
  dot = unfused_product(dot, C(args.scale));  // the largest score must cancel exactly
  if (!args.mask.address) return dot;
  if (args.mask_is_bool) return query.mask_at<unsigned char>(args, key) ? dot : lowest<C>();
  return dot + query.mask_at<C>(args, key);
}

// dropout returns the factor of a weight.
template <class C> DEVICE C dropout(const Attention &args, Query query, int key) {
  if (!args.drops) return 1;
  return query.kept_keys(args, key, 1) & 1 ? C(args.keep_gain) : 0;
}
