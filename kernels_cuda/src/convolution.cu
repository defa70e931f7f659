// What a convolution needs beside its matrix products, and the direct kernels of a depthwise one.
#include "lines.cuh"

// Window is described at prim.Window.
struct Window {
  i64 size[2], stride[2], padding[2], dilation[2];

  DEVICE i64 at(int axis, i64 output, i64 tap) const {
    return output * stride[axis] + tap * dilation[axis] - padding[axis];
  }
};

struct Place {
  i64 image, group, channel, row, column;
};

// take returns the last digit of n in the given base, and leaves the others.
DEVICE i64 take(i64 &n, i64 base) {
  i64 rest = u64(n) / u64(base), digit = n - rest * base;
  n = rest;
  return digit;
}

// Images are read and written a Pack of channels at a time.
struct Images {
  char *address;  // null if an optional operand is absent
  Place shape, strides;
  i64 packed;  // whether each Pack is whole, contiguous and aligned

  // place_of numbers the packs, pixel by pixel. Past the last one the image is out of range.
  DEVICE Place place_of(i64 pack) const {
    Place p;
    p.channel = take(pack, (shape.channel + Width - 1) / Width) * Width;
    p.group = take(pack, shape.group);
    p.column = take(pack, shape.column);
    p.row = take(pack, shape.row);
    p.image = pack;
    return p;
  }

  DEVICE bool holds(i64 row, i64 column) const {
    return u64(row) < u64(shape.row) && u64(column) < u64(shape.column);
  }

  DEVICE i64 offset(Place p) const {
    return p.image * strides.image + p.group * strides.group + p.channel * strides.channel +
           p.row * strides.row + p.column * strides.column;
  }

  template <class C, class T> DEVICE Pack<C> load(Place p) const {
    Pack<C> values = {};
    if (packed) {
      Pack<T> stored = ((Pack<T> *)address)[u64(offset(p)) / Width];
      EACH(k) values[k] = C(stored[k]);
    } else {
      T *first = (T *)address + offset(p);
      EACH(k) if (p.channel + k < shape.channel) values[k] = C(first[k * strides.channel]);
    }
    return values;
  }

  template <class T, class C> DEVICE void store(Place p, Pack<C> values) const {
    Pack<T> stored;
    EACH(k) stored[k] = convert<T>(values[k]);
    if (packed) {
      ((Pack<T> *)address)[u64(offset(p)) / Width] = stored;
    } else {
      T *first = (T *)address + offset(p);
      EACH(k) if (p.channel + k < shape.channel) first[k * strides.channel] = stored[k];
    }
  }
};

// A Cursor goes through the pixels of images in order.
struct Cursor {
  i64 column, row, image;

  DEVICE Cursor(Place shape, i64 pixel)
      : column(take(pixel, shape.column)), row(take(pixel, shape.row)), image(pixel) {}

  DEVICE void advance(Place shape) {
    if (++column < shape.column) return;
    column = 0;
    if (++row < shape.row) return;
    row = 0, image++;
  }
};

// Each kernel of this file writes one of x, y and weight.
struct Convolution {
  Images x, y, weight, bias;
  Window window;
  DType dtype;
  // Along an axis, the taps that read one place of x are tap_step apart, and their outputs
  // output_step.
  i64 tap_step[2], output_step[2];
  i64 run;      // the pixels of y that fall to a thread, where it takes several
  i64 by_taps;  // whether a patch is [rows, columns, channels], not [channels, rows, columns]
};

// STORED_KERNELS defines the entry points of name<C, T>, where T is the type of dtype.
#define STORED_KERNELS(name)                                                                  \
  template <class C, class T> DEVICE void name##_of(const Convolution &args, T *) {           \
    name<C, T>(args);                                                                         \
  }                                                                                           \
  template <class C> DEVICE void name(const Convolution &args) {                              \
    with_stored<C>(args.dtype, nullptr, [&](auto *stored) { name##_of<C>(args, stored); });   \
  }                                                                                           \
  FLOAT_KERNELS(name, Convolution)

// A Source is what one element of a patch reads, seen from the first tap of its window.
struct Source {
  i64 row, column, offset;

  Source() = default;
  DEVICE Source(const Convolution &args, i64 group, i64 element) {
    const Window &w = args.window;
    i64 channels = args.x.shape.channel, channel = args.by_taps ? take(element, channels) : 0;
    column = take(element, w.size[1]) * w.dilation[1];
    row = take(element, w.size[0]) * w.dilation[0];
    if (!args.by_taps) channel = take(element, channels);
    offset = args.x.offset({0, group, channel, row, column});
    if (element > 0) row = lowest<i64>() / 2;  // past the patch's end, which is like padding
  }
};

// write_patches sets each pixel of the channels-last y to the taps of x that it reads. A thread
// keeps to one Pack of the patch, so it finds its sources once.
template <class C, class T> DEVICE void write_patches(const Convolution &args) {
  const Images &x = args.x, &y = args.y;
  i64 n = thread_number();
  i64 element = take(n, y.shape.channel / Width) * Width, group = take(n, y.shape.group);
  i64 first = n * args.run, pixels = y.shape.image * y.shape.row * y.shape.column;
  if (first >= pixels) return;

  bool neighbours = args.by_taps && x.packed;
  Source sources[Width] = {};
  EACH(k) if (k == 0 || !neighbours) sources[k] = Source(args, group, element + k);
  i64 pitch = y.shape.group * y.shape.channel / Width;
  Pack<T> *patch = (Pack<T> *)y.address + first * pitch;
  patch += (group * y.shape.channel + element) / Width;
  Cursor pixel(y.shape, first);
#pragma unroll 1
  for (int left = minimum(args.run, pixels - first); left > 0; left--) {
    i64 top = args.window.at(0, pixel.row, 0), edge = args.window.at(1, pixel.column, 0);
    i64 origin = x.offset({pixel.image, 0, 0, top, edge});
    auto inside = [&](Source s) { return x.holds(top + s.row, edge + s.column); };
    Pack<T> taps = {};
    if (!neighbours) {
      EACH(k) if (inside(sources[k])) taps[k] = ((T *)x.address)[origin + sources[k].offset];
    } else if (inside(sources[0])) {
      taps = ((Pack<T> *)x.address)[u64(origin + sources[0].offset) / Width];
    }
    *patch = taps;
    patch += pitch;
    pixel.advance(y.shape);
  }
}
STORED_KERNELS(write_patches)

// Readers are the taps that read one position of x along an axis, with their positions in y.
struct Readers {
  const Convolution &args;
  int axis;
  i64 first_tap = 0, first_output;

  DEVICE Readers(const Convolution &args, int axis, i64 position) : args(args), axis(axis) {
    const Window &w = args.window;
    i64 padded = position + w.padding[axis], stride = w.stride[axis], dilation = w.dilation[axis];
    first_output = padded;
    if (stride == 1) return;
    if (dilation == 1 && padded > 0) first_tap = padded % stride;
#pragma unroll 1
    for (; first_tap < w.size[axis]; first_tap++) {
      first_output = (padded - first_tap * dilation) / stride;
      if (first_output * stride + first_tap * dilation == padded) return;
    }
  }

  template <class F> DEVICE void each(F visit) const {
    i64 outputs = axis == 0 ? args.y.shape.row : args.y.shape.column;
#pragma unroll 1
    for (i64 tap = first_tap, output = first_output; tap < args.window.size[axis] && output >= 0;
         tap += args.tap_step[axis], output -= args.output_step[axis]) {
      if (output < outputs) visit(tap, output);
    }
  }
};

// sum_patches is the transpose of write_patches. Here y is stored in C, and has a group for each
// tap of each group of x.
template <class C, class T> DEVICE void sum_patches(const Convolution &args) {
  Place p = args.x.place_of(thread_number());
  if (p.image >= args.x.shape.image) return;
  const i64 *size = args.window.size;
  Readers rows(args, 0, p.row), columns(args, 1, p.column);
  Pack<C> sum = {};
  rows.each([&](i64 r, i64 row) {
    columns.each([&](i64 c, i64 column) {
      Place tap = {p.image, (p.group * size[0] + r) * size[1] + c, p.channel, row, column};
      Pack<C> term = args.y.load<C, C>(tap);
      EACH(k) sum[k] += term[k];
    });
  });
  args.x.store<T>(p, sum);
}
STORED_KERNELS(sum_patches)

// In the depthwise kernels x has one group. The others have one for each filter of a channel.

template <class C, class T> DEVICE void depthwise(const Convolution &args) {
  Place p = args.y.place_of(thread_number());
  if (p.image >= args.y.shape.image) return;
  const Window &w = args.window;
  Pack<C> sum = {};
  if (args.bias.address) sum = args.bias.load<C, T>({0, p.group, p.channel, 0, 0});
#pragma unroll 1
  for (i64 r = 0; r < w.size[0]; r++) {
    for (i64 c = 0; c < w.size[1]; c++) {
      i64 row = w.at(0, p.row, r), column = w.at(1, p.column, c);
      if (!args.x.holds(row, column)) continue;
      Pack<C> x = args.x.load<C, T>({p.image, 0, p.channel, row, column});
      Pack<C> weight = args.weight.load<C, T>({0, p.group, p.channel, r, c});
      EACH(k) sum[k] += x[k] * weight[k];
    }
  }
  args.y.store<T>(p, sum);
}
STORED_KERNELS(depthwise)

template <class C, class T> DEVICE void depthwise_input_grad(const Convolution &args) {
  Place p = args.x.place_of(thread_number());
  if (p.image >= args.x.shape.image) return;
  Readers rows(args, 0, p.row), columns(args, 1, p.column);
  Pack<C> sum = {};
  rows.each([&](i64 r, i64 row) {
    columns.each([&](i64 c, i64 column) {
#pragma unroll 1
      for (int group = 0; group < args.y.shape.group; group++) {
        Pack<C> y = args.y.load<C, T>({p.image, group, p.channel, row, column});
        Pack<C> weight = args.weight.load<C, T>({0, group, p.channel, r, c});
        EACH(k) sum[k] += y[k] * weight[k];
      }
    });
  });
  args.x.store<T>(p, sum);
}
STORED_KERNELS(depthwise_input_grad)

// Here weight is stored in C, and has an image for each run of pixels. The host adds those up.
template <class C, class T> DEVICE void depthwise_weight_grad(const Convolution &args) {
  Place p = args.weight.place_of(thread_number()), shape = args.y.shape;
  if (p.image >= args.weight.shape.image) return;
  Cursor pixel(shape, p.image * args.run);
  Pack<C> sum = {};
#pragma unroll 1
  for (i64 n = 0; n < args.run && pixel.image < shape.image; n++, pixel.advance(shape)) {
    i64 row = args.window.at(0, pixel.row, p.row);
    i64 column = args.window.at(1, pixel.column, p.column);
    if (!args.x.holds(row, column)) continue;
    Pack<C> x = args.x.load<C, T>({pixel.image, 0, p.channel, row, column});
    Pack<C> y = args.y.load<C, T>({pixel.image, p.group, p.channel, pixel.row, pixel.column});
    EACH(k) sum[k] += x[k] * y[k];
  }
  args.weight.store<C>(p, sum);
}
STORED_KERNELS(depthwise_weight_grad)
