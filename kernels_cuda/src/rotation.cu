// Rotary position embeddings. The host binds the two members of each pair as operands of their own.
#include "lines.cuh"

struct Rotation {
  Space space;
  Operand turned_a, turned_b, a, b, cos, sin;
};

template <class C> DEVICE void rotate(const Rotation &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> a = mine.load(args.a), b = mine.load(args.b), cos = mine.load(args.cos), sin = mine.load(args.sin);
  Pack<C> turned_a, turned_b;
  EACH(k) {
    turned_a[k] = a[k] * cos[k] - b[k] * sin[k];
    turned_b[k] = b[k] * cos[k] + a[k] * sin[k];
  }
  mine.store(args.turned_a, turned_a);
  mine.store(args.turned_b, turned_b);
}
FLOAT_KERNELS(rotate, Rotation)
