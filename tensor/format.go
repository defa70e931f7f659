package tensor

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	printLimit = 1000 // a tensor with more elements is shown by its edges
	printEdge  = 3
)

// String shows the elements, only the edges of a large tensor, and whatever is
// not the default of shape, dtype and device.
func (t *Tensor) String() string {
	if t == nil {
		return "<nil>"
	}
	if t.core().Layout() != nil && t.isEncoded() {
		return fmt.Sprintf("tensor(<%v>, shape=%v, dtype=%v, device=%v)",
			t.Encoding(), t.shape(), t.DType(), t.Device())
	}
	var text strings.Builder
	text.WriteString("tensor(")
	if err := Try(func() { t.writeElements(&text) }); err != nil {
		return fmt.Sprintf("tensor(<%v>)", err)
	}
	if t.Numel() == 0 || t.Numel() > printLimit {
		fmt.Fprintf(&text, ", shape=%v", t.shape())
	}
	if t.DType() != Float32 {
		fmt.Fprintf(&text, ", dtype=%v", t.DType())
	}
	if t.Device() != CPU {
		fmt.Fprintf(&text, ", device=%v", t.Device())
	}
	if t.RequiresGrad() {
		text.WriteString(", requires grad")
	}
	return text.String() + ")"
}

func (t *Tensor) writeElements(text *strings.Builder) {
	if t.Numel() == 0 {
		text.WriteString("[]")
		return
	}
	shown := t.unmarked()
	for d, size := range t.shape() {
		if t.Numel() > printLimit && size > 2*printEdge {
			shown = Cat(d, shown.Slice(d, 0, printEdge), shown.Slice(d, -printEdge, End))
		}
	}
	cells, width := shown.cells(), 0
	for _, cell := range cells {
		width = max(width, len(cell))
	}

	var write func(d int)
	write = func(d int) {
		if d == t.Rank() {
			fmt.Fprintf(text, "%*s", width, cells[0])
			cells = cells[1:]
			return
		}
		separator := ", "
		if d < t.Rank()-1 {
			separator = "," + strings.Repeat("\n", t.Rank()-1-d) + strings.Repeat(" ",
				len("tensor([")+d)
		}
		text.WriteString("[")
		for i := range shown.shape()[d] {
			if i > 0 {
				text.WriteString(separator)
			}
			if i == printEdge && shown.shape()[d] < t.shape()[d] {
				text.WriteString("..." + separator)
			}
			write(d + 1)
		}
		text.WriteString("]")
	}
	write(0)
}

// cells formats the elements, all floats in one style so that columns line up.
func (t *Tensor) cells() (cells []string) {
	switch {
	case t.DType() == Bool:
		for _, v := range ToSlice[bool](t) {
			cells = append(cells, strconv.FormatBool(v))
		}
	case t.isComplex():
		parts := t.ViewAsReal().cells()
		for pair := range slices.Chunk(parts, 2) {
			if !strings.ContainsAny(pair[1][:1], "+-") {
				pair[1] = "+" + pair[1]
			}
			cells = append(cells, pair[0]+pair[1]+"i")
		}
	case !t.DType().IsFloat():
		for _, v := range ToSlice[int64](t) {
			cells = append(cells, strconv.FormatInt(v, 10))
		}
	default:
		values := ToSlice[float64](t)
		style, digits := floatStyle(values)
		for _, v := range values {
			cells = append(cells, strconv.FormatFloat(v, style, digits, 64))
		}
	}
	return cells
}

func floatStyle(values []float64) (style byte, digits int) {
	for _, v := range values {
		switch size := math.Abs(v); {
		case size == 0 || math.IsNaN(v) || math.IsInf(v, 0):
		case size >= 1e8 || size < 1e-4:
			return 'e', 4
		case v != math.Trunc(v):
			digits = 4
		}
	}
	return 'f', digits
}
