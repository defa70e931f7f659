package onnx

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// A Port is an input or an output of a model.
type Port struct {
	Name  string
	DType tensor.DType
	// Shape is nil if even the rank is unknown.
	Shape []Dim
}

// A Dim is a fixed size or, with a Size of -1, one that may vary. That may have a name.
type Dim struct {
	Size int
	Name string
}

func (d Dim) String() string {
	switch quoted := strconv.QuoteToGraphic(d.Name); {
	case d.Size >= 0:
		return strconv.Itoa(d.Size)
	case d.Name != "":
		return quoted[1 : len(quoted)-1]
	}
	return "?"
}

// String gives the dtype and the shape, as in float32[batch 3 224 224].
func (p Port) String() string {
	if p.Shape == nil {
		return p.DType.String() + "[...]"
	}
	return fmt.Sprint(p.DType, "") + fmt.Sprint(p.Shape)
}

func clonePorts(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Shape = slices.Clone(ports[i].Shape)
	}
	return ports
}

func portOf(info *onnxpb.ValueInfo) (port Port, err error) {
	if port.Name = info.Name; info.Type == nil || info.Type.Tensor == nil {
		return port, errors.New("only tensors are supported")
	}
	declared := info.Type.Tensor
	if port.DType, err = declared.DType.Strut(); err != nil || declared.Shape == nil {
		return port, err
	}
	port.Shape = []Dim{}
	for _, source := range declared.Shape.Dims {
		dim := Dim{Size: -1, Name: source.Name}
		if source.Size != nil && *source.Size >= 0 {
			dim.Size = int(*source.Size)
		}
		port.Shape = append(port.Shape, dim)
	}
	return port, nil
}

func (p Port) takes(t *tensor.Tensor) bool {
	fits := func(d Dim, size int) bool { return d.Size < 0 || d.Size == size }
	return t.DType() == p.DType && (p.Shape == nil || slices.EqualFunc(p.Shape, t.Shape(), fits))
}

// ordered checks the inputs of a run, and returns them in the order of ports.
func ordered(ports []Port, inputs map[string]*tensor.Tensor) (values []*tensor.Tensor, err error) {
	var faults []string
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.ContainsFunc(ports, func(p Port) bool { return p.Name == name }) {
			faults = append(faults, fmt.Sprintf("the model has no input %q", name))
		}
	}
	for _, port := range ports {
		t := inputs[port.Name]
		if values = append(values, t); t == nil {
			faults = append(faults,
				fmt.Sprintf("the input %q is missing; it must be %v", port.Name, port))
		} else if !port.takes(t) {
			faults = append(faults,
				fmt.Sprintf("the input %q is %v%v, and must be %v",
					port.Name, t.DType(), t.Shape(), port))
		}
	}
	if faults != nil {
		return nil, errors.New(strings.Join(faults, "; "))
	}
	return values, nil
}
