package core

import (
	"cmp"
	"fmt"
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/strut/strut/internal/prim"
)

// sourceRoot is the folder of this module's source, as frames spell it.
var sourceRoot = func() string {
	_, file, _, _ := runtime.Caller(0)
	return strings.TrimSuffix(file, "internal/core/site.go")
}()

// A Site is a call stack, kept to tell users which of their lines did something.
type Site struct {
	pcs  []uintptr
	span *Span // of the op that was called there, on a timeline
}

// here returns the stack of its caller.
func here() *Site {
	var pcs [64]uintptr
	return &Site{pcs: slices.Clone(pcs[:runtime.Callers(2, pcs[:])])}
}

func (s *Site) frames() iter.Seq[runtime.Frame] {
	return func(yield func(runtime.Frame) bool) {
		frames := runtime.CallersFrames(s.pcs)
		for more := true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); !yield(frame) {
				return
			}
		}
	}
}

// within reports whether frame belongs to one of Strut's packages whose path,
// followed by a dot, starts with one of the prefixes. It goes by the file, since
// a closure takes the name of whatever function it was inlined into.
func within(frame runtime.Frame, prefixes ...string) bool {
	name, ours := strings.CutPrefix(path.Dir(frame.File)+".", sourceRoot)
	return ours && !strings.HasSuffix(frame.File, "_test.go") &&
		slices.ContainsFunc(prefixes, func(prefix string) bool {
			return strings.HasPrefix(name, prefix)
		})
}

// inLibrary reports whether frame is in any of Strut's packages but those that use
// it as a user would.
func inLibrary(frame runtime.Frame) bool {
	return within(frame, "") && !within(frame, "cmd/", "examples/", "test/", "test.")
}

// nameOf turns "a/b/tensor.(*Tensor).Add" into "tensor.Tensor.Add".
func nameOf(frame runtime.Frame) string {
	name := strings.NewReplacer("(*", "", ")", "", "[...]", "", "-fm", "").Replace(frame.Function)
	name, _, _ = strings.Cut(path.Base(name), ".func")
	return name
}

// trace returns the op that was called from outside package tensor, the call
// into Strut that led to it, and the user's frame that made that call.
func (s *Site) trace() (op, entry string, user runtime.Frame) {
	inOp := true
	for user = range s.frames() {
		if folder := path.Base(path.Dir(user.File)); folder == "slices" || folder == "maps" {
			continue // between an op and the body of its loop
		}
		if !inLibrary(user) {
			break
		}
		entry = nameOf(user)
		isOp := within(user,
			"tensor.", "tensor/fft.", "tensor/linalg.", "tensor/losses.", "tensor/spatial.")
		if inOp = inOp && (isOp || within(user, "internal/", "tensor/internal/")); inOp && isOp {
			op = entry
		}
	}
	if op == "" || op == "tensor.Try" {
		return entry, "", user
	}
	if op == entry {
		entry = ""
	}
	return op[strings.LastIndex(op, ".")+1:], entry, user
}

// String gives the op and the user's line, as in "AddInPlace at main.go:12".
func (s *Site) String() string {
	op, entry, user := s.trace()
	if entry != "" {
		op += " in " + entry
	}
	return fmt.Sprintf("%s at %s:%d", op, user.File, user.Line)
}

// Caller gives the call into Strut and the user's line, as in " in nnlayers.GRU.Forward at main.go:12".
func (s *Site) Caller() string {
	op, entry, user := s.trace()
	return fmt.Sprintf(" in %s at %s:%d", cmp.Or(entry, op), user.File, user.Line)
}

// Fail panics with a typed error. The op's name is read off the stack, so that
// a composed op fails under the name that the user wrote. Nil operands are left out.
func Fail(cause error, operands ...*Tensor) {
	op, _, _ := here().trace()
	panic(NewError(op, cause, operands...))
}

// NewError returns the typed error for op.
func NewError(op string, cause error, operands ...*Tensor) *prim.Error {
	err := &prim.Error{Op: op, Err: cause}
	for _, t := range operands {
		if t != nil {
			err.Operands = append(err.Operands, prim.Operand{
				Shape: slices.Clone(t.layout.Shape),
				DType: t.dtype.String(), Device: t.Backend().String(),
			})
		}
	}
	return err
}
