// Elementwise functions of one and two operands.
#include "functions.cuh"
#include "lines.cuh"

struct Unary {
  Space space;
  Operand dst, x;
  UnaryOp op;
};

template <class C> DEVICE void unary(const Unary &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> x = mine.load(args.x);
  EACH(k) x[k] = unary_any(args.op, x[k]);
  mine.store(args.dst, x);
}
ALL_KERNELS(unary, Unary)

struct Binary {
  Space space;
  Operand dst, a, b;
  Scalar number;  // stands in for an absent b
  BinaryOp op;
};

template <class C> DEVICE void binary(const Binary &args) {
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> a = mine.load(args.a), b = mine.load(args.b, args.number.as<C>());
  BinaryOp op = args.op;
  if (compares(op)) {
    EACH(k) a[k] = compare(op, a[k], b[k]);
    mine.in(args.dst).store_as((bool *)args.dst.address, mine.i, a);
  } else {
    EACH(k) a[k] = binary_any(op, a[k], b[k]);
    mine.store(args.dst, a);
  }
}
ALL_KERNELS(binary, Binary)
