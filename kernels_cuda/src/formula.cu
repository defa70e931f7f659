// A formula of internal/prim runs all its terms in one launch. Every thread takes the same
// branches, and keeps the values between the terms in its own column of shared memory.
#include "functions.cuh"
#include "lines.cuh"

constexpr int MaxTerms = 32, MaxSlots = 10, FormulaThreads = 128;

enum TermKind : unsigned char { TensorTerm, NumberTerm, ConstantTerm, UnaryTerm, BinaryTerm, ChoiceTerm, BoundedTerm };

struct Term {
  TermKind kind;
  unsigned char code;  // of the op, or the number of the tensor
  unsigned char slot, args[5];
  double value;
};

struct Formula {
  Space space;
  Operand dst, tensors[3];
  i64 count;
  Term terms[MaxTerms];
};

template <class C> DEVICE void formula(const Formula &args) {
  __shared__ Pack<C> slots[MaxSlots][FormulaThreads];
  Share<C> mine(args.space);
  if (mine.idle()) return;
  Pack<C> x;
#pragma unroll 1
  for (int t = 0; t < args.count; t++) {
    const Term &term = args.terms[t];
    auto arg = [&](int n) -> Pack<C> {
      const Term &read = args.terms[term.args[n]];
      if (read.kind != ConstantTerm) return slots[read.slot][threadIdx.x];
      C value = read.value;
      return {{value, value, value, value}};
    };
    switch (term.kind) {
      case ConstantTerm: continue;
      case TensorTerm: x = mine.load(args.tensors[term.code]); break;
      case UnaryTerm:
        x = arg(0);
        EACH(k) x[k] = unary_any(UnaryOp(term.code), x[k]);
        break;
      case BinaryTerm: {
        Pack<C> a = arg(0), b = arg(1);
        EACH(k) x[k] = binary_any(BinaryOp(term.code), a[k], b[k]);
        break;
      }
      case ChoiceTerm: {
        Pack<C> a = arg(0), b = arg(1), yes = arg(2), no = arg(3);
        EACH(k) x[k] = compare(BinaryOp(term.code), a[k], b[k]) ? yes[k] : no[k];
        break;
      }
      case BoundedTerm: {
        Pack<C> a = arg(0), shift = arg(1), low = arg(2), high = arg(3), scale = arg(4);
        EACH(k) x[k] = minimum(high[k], maximum(low[k], a[k] + shift[k])) * scale[k];
        break;
      }
      default: no_kernel();
    }
    slots[term.slot][threadIdx.x] = x;
  }
  if (args.dst.dtype == Bool) mine.in(args.dst).store_as((bool *)args.dst.address, mine.i, x);
  else mine.store(args.dst, x);
}
FLOAT_KERNELS(formula, Formula)
