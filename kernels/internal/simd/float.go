package simd

import "unsafe"

// Float is what the generic routines compute in.
type Float interface{ float32 | float64 }

// Is32 reports whether T is float32. The compiler knows the answer.
func Is32[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

// Retype returns s as elements of another type of the same size.
func Retype[To, From any](s []From) []To { return *(*[]To)(unsafe.Pointer(&s)) }
