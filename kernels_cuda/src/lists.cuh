// Lists of vectors. One launch covers a whole list, with a block for each chunk of each vector.
#pragma once
#include "team.cuh"

constexpr int Chunk = 4096;
constexpr int Few = 3;

struct Vector {
  char *address;  // null if an optional vector is absent
  DType dtype;
};

// An Item is some vectors of one length, and what goes with them.
template <class Operands> struct Item {
  i64 first_block, length;
  Operands of;
};

// A short list travels with the launch, which spares it an upload.
template <class Operands> struct List {
  i64 count;
  const Item<Operands> *uploaded;
  Item<Operands> few[Few];

  DEVICE const Item<Operands> *items() const { return count <= Few ? few : uploaded; }

  // mine returns the item that this block has a chunk of. That is the last one that
  // starts at or before the block, since an empty item starts where the next does.
  DEVICE Item<Operands> mine() const {
    int low = 0, high = count;
    while (high - low > 1) {
      int middle = (low + high) / 2;
      if (items()[middle].first_block <= blockIdx.x) low = middle;
      else high = middle;
    }
    return items()[low];
  }
};

// A Piece is the place of one Pack in the vectors of an item.
template <class C> struct Piece {
  i64 i, length;

  template <class T> DEVICE bool whole(T *p) const {
    return i + Width <= length && u64(p) % alignof(Pack<T>) == 0;
  }

  // Elements past the end are zeros.
  template <class T> DEVICE Pack<C> load(T *p) const {
    Pack<C> values = {};
    if (whole(p)) {
      Pack<T> stored = ((Pack<T> *)p)[u64(i) / Width];
      EACH(k) values[k] = C(stored[k]);
    } else {
      EACH(k) if (i + k < length) values[k] = C(p[i + k]);
    }
    return values;
  }

  template <class T> DEVICE void store(T *p, Pack<C> values) const {
    Pack<T> stored;
    EACH(k) stored[k] = convert<T>(values[k]);
    if (whole(p)) {
      ((Pack<T> *)p)[u64(i) / Width] = stored;
    } else {
      EACH(k) if (i + k < length) p[i + k] = stored[k];
    }
  }

  DEVICE Pack<C> load(Vector v) const {
    Pack<C> values;
    with_stored<C>(v.dtype, v.address, [&](auto *p) { values = load(p); });
    return values;
  }

  DEVICE void store(Vector v, Pack<C> values) const {
    with_stored<C>(v.dtype, v.address, [&](auto *p) { store(p, values); });
  }
};

// my_pieces calls f with each piece of item that falls to this thread.
template <class C, class Operands, class F> DEVICE void my_pieces(const Item<Operands> &item, F f) {
  i64 start = (blockIdx.x - item.first_block) * Chunk, end = minimum(start + Chunk, item.length);
#pragma unroll 1
  for (i64 i = start + threadIdx.x * Width; i < end; i += blockDim.x * Width) {
    f(Piece<C>{i, item.length});
  }
}
