package state

import (
	"io"
	"runtime"
	"unsafe"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// newOnHost returns a CPU tensor in a form, with undefined contents, and its memory.
func newOnHost(as form, shape ...int) (*tensor.Tensor, []byte) {
	dtype := prim.DType(as.dtype)
	var t *core.Tensor
	if bytes, _ := as.encoding.Bytes(dtype, prim.RowMajor(shape...)); as.mapped {
		if pages := stored.FreshPages(bytes); pages != nil {
			t = core.NewOn(kernels.CPU, pages, as.encoding, dtype, shape...)
		}
	}
	if t == nil {
		t = core.NewEncoded(kernels.CPU, as.encoding, dtype, shape...)
	}
	return inner.Public(t), hostBytes(inner.Public(t))
}

// hostBytes returns all the storage of a CPU tensor. A mapped one must be kept alive meanwhile.
func hostBytes(t *tensor.Tensor) []byte {
	all := inner.Of(t).Bytes()
	return unsafe.Slice((*byte)(all.Memory.Host), all.Numel)
}

// writeBytes writes the elements of t, or its blocks.
func writeBytes(w io.Writer, t *tensor.Tensor) (err error) {
	if t.Encoding() == tensor.Dense {
		_, err = t.WriteTo(w)
	} else {
		t = inner.Unmarked(t).ToDevice(tensor.CPU)
		_, err = w.Write(hostBytes(t))
	}
	runtime.KeepAlive(t)
	return err
}

// A recoder reads a floating-point tensor of a file in another encoding. It converts a few rows
// at a time, so that the whole is never in memory in both.
type recoder struct {
	from        io.Reader
	in, out     tensor.Encoding
	dtype       tensor.DType
	rows, width int // that are left
	converted   *tensor.Tensor
	pending     []byte
}

// openAs returns the bytes that t would have in an encoding, and in the dtype that it is read as.
func openAs(t *stored.Tensor, encoding tensor.Encoding) (io.Reader, error) {
	from, err := t.OpenWidened()
	if err != nil || sameBytes(t, encoding) {
		return from, err
	}
	r := &recoder{from: from, in: t.Encoding, out: encoding}
	r.rows, r.width = stored.Rows(t.Shape)
	r.dtype, err = dtypeInMemory(t.DType)
	return r, err
}

// openRaw is openAs, but keeps a dtype that Strut lacks.
func openRaw(t *stored.Tensor, encoding tensor.Encoding) (io.Reader, error) {
	if sameBytes(t, encoding) {
		return t.Open()
	}
	return openAs(t, encoding)
}

// sameBytes reports whether the file has t as it would be in an encoding.
func sameBytes(t *stored.Tensor, encoding tensor.Encoding) bool {
	half, isHalf := halfEncodings[t.DType]
	return t.Encoding == encoding || t.Encoding == tensor.Dense && isHalf && half == encoding
}

func (r *recoder) Read(p []byte) (int, error) {
	if len(r.pending) == 0 {
		if err := r.convertNext(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *recoder) convertNext() error {
	const valuesAtOnce = 1 << 18
	if r.converted != nil {
		inner.Of(r.converted).Storage().Release()
	}
	if r.rows == 0 {
		return io.EOF
	}
	rows := min(r.rows, max(valuesAtOnce/r.width, 1))
	part, bytes := newOnHost(form{encoding: r.in, dtype: r.dtype}, rows, r.width)
	defer inner.Of(part).Storage().Release()
	if _, err := io.ReadFull(r.from, bytes); err != nil {
		return stored.Truncated(err)
	}
	r.converted, r.rows = part.Quantize(r.out), r.rows-rows
	r.pending = hostBytes(r.converted)
	return nil
}
