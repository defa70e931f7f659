// Package onnxpb reads and writes the protocol buffers of ONNX files. It checks their form, and
// knows nothing of what the ops mean.
//
// The structs follow onnx.proto, with each field's number in its tag. A pointer tells an absent
// field from a zero. Fields that are not listed pass through Unknown.
package onnxpb

// Unknown holds a message's other fields, as they were encoded.
type Unknown []byte

// Model is the message that a file holds.
type Model struct {
	IRVersion int64       `pb:"1"`
	Producer  string      `pb:"2"`
	Graph     *Graph      `pb:"7"`
	Opsets    []*Opset    `pb:"8"`
	Metadata  []*Entry    `pb:"14"`
	Functions []*Function `pb:"25"`
	Unknown
}

// Opset is the version of a domain's ops.
type Opset struct {
	Domain  string `pb:"1"`
	Version int64  `pb:"2"`
	Unknown
}

// Entry is a key and its value.
type Entry struct {
	Key   string `pb:"1"`
	Value string `pb:"2"`
	Unknown
}

// Graph is a list of nodes, with its weights.
type Graph struct {
	Nodes        []*Node      `pb:"1"`
	Name         string       `pb:"2"`
	Initializers []*Tensor    `pb:"5"`
	Inputs       []*ValueInfo `pb:"11"`
	Outputs      []*ValueInfo `pb:"12"`
	Values       []*ValueInfo `pb:"13"`
	Sparse       []*Opaque    `pb:"15"`
	Metadata     []*Entry     `pb:"16"`
	Unknown
}

// Opaque is a message of which only the presence matters.
type Opaque struct{ Unknown }

// Function is an op that the file defines by other ops.
type Function struct {
	Name     string       `pb:"1"`
	Inputs   []string     `pb:"4"`
	Outputs  []string     `pb:"5"`
	Nodes    []*Node      `pb:"7"`
	Opsets   []*Opset     `pb:"9"`
	Domain   string       `pb:"10"`
	Defaults []*Attribute `pb:"11"`
	Overload string       `pb:"13"`
	Unknown
}

// Node is one call of an op. An empty name is an absent input or output.
type Node struct {
	Inputs     []string     `pb:"1"`
	Outputs    []string     `pb:"2"`
	Name       string       `pb:"3"`
	Op         string       `pb:"4"`
	Attributes []*Attribute `pb:"5"`
	Domain     string       `pb:"7"`
	Overload   string       `pb:"8"`
	Metadata   []*Entry     `pb:"9"`
	Unknown
}

// AttributeKind says which field of an attribute holds its value.
type AttributeKind int32

// The kinds that Strut reads.
const (
	KindFloat  AttributeKind = 1
	KindInt    AttributeKind = 2
	KindText   AttributeKind = 3
	KindTensor AttributeKind = 4
	KindGraph  AttributeKind = 5
	KindFloats AttributeKind = 6
	KindInts   AttributeKind = 7
	KindTexts  AttributeKind = 8
	KindType   AttributeKind = 13
)

// Attribute is an argument of a node that is fixed in the file.
type Attribute struct {
	Name   string        `pb:"1"`
	Float  *float32      `pb:"2"`
	Int    *int64        `pb:"3"`
	Text   *string       `pb:"4"`
	Tensor *Tensor       `pb:"5"`
	Graph  *Graph        `pb:"6"`
	Floats []float32     `pb:"7"`
	Ints   []int64       `pb:"8"`
	Texts  []string      `pb:"9"`
	Kind   AttributeKind `pb:"20"`
	// Reference names the attribute of the enclosing function whose value this one takes.
	Reference string `pb:"21"`
	Unknown
}

// ValueInfo declares an input, an output or a value in between.
type ValueInfo struct {
	Name     string   `pb:"1"`
	Type     *Type    `pb:"2"`
	Metadata []*Entry `pb:"4"`
	Unknown
}

// Type has at most one of its fields.
type Type struct {
	Tensor   *TensorType `pb:"1"`
	Sequence *Container  `pb:"4"`
	Optional *Container  `pb:"9"`
	Unknown
}

// Container is a sequence or an optional.
type Container struct {
	Element *Type `pb:"1"`
	Unknown
}

// TensorType is a dtype and, if it is known, a shape.
type TensorType struct {
	DType DType  `pb:"1"`
	Shape *Shape `pb:"2"`
	Unknown
}

// Shape lists dimensions.
type Shape struct {
	Dims []*Dim `pb:"1"`
	Unknown
}

// Dim has a size, a name that stands for one, or neither.
type Dim struct {
	Size *int64 `pb:"1"`
	Name string `pb:"2"`
	Unknown
}

// Tensor has its elements in Raw, in the list for its dtype, or in another file.
type Tensor struct {
	Dims     []int64   `pb:"1"`
	DType    DType     `pb:"2"`
	Segment  *Opaque   `pb:"3"`
	Floats   []float32 `pb:"4"`
	Int32s   []int32   `pb:"5"`
	Int64s   []int64   `pb:"7"`
	Name     string    `pb:"8"`
	Raw      Blob      `pb:"9"`
	Doubles  []float64 `pb:"10"`
	External []*Entry  `pb:"13"`
	Location int32     `pb:"14"` // 1 if external
	Unknown
}
