package prim

import "unsafe"

// Memory is a block that a back end allocated. Only that back end looks inside.
type Memory struct {
	// Host is the block itself on the CPU: memory of the Go heap, so a slice
	// of it stays valid for as long as a kernel holds it.
	Host unsafe.Pointer
	// Address is where the block lies on any other device.
	Address uint64
	// Bytes is the size of the block, at least what was asked for.
	Bytes int
	// Owner is nil for a block that is the back end's to reuse.
	Owner *Owner
}

// An Owner decides when memory goes, as a mapped file does for its pages. They are never pooled,
// and stay valid while the Owner is reachable. A slice of them does not see to that; an op does,
// by passing its inputs to its exit.
type Owner struct{ Name string }

// A View is a kernel's operand: typed, strided elements of a block. The zero
// View stands for an optional operand that is absent.
type View struct {
	*Layout
	Memory *Memory
	DType  DType
}

// Present reports whether an optional operand was given.
func (v View) Present() bool { return v.Memory != nil }

// With returns the same memory under another layout.
func (v View) With(l *Layout) View { return View{l, v.Memory, v.DType} }
