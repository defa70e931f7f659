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
	// Watched says that the block is from a Recycler's AllocFor.
	Watched bool
}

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
