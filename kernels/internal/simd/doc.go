// Package simd has the float32 and float64 loops of the CPU back end. Each is assembly for AVX2,
// AVX-512 and NEON, generated from one description in the folder gen, with a twin in plain Go for
// every other processor.
//
// A routine works on as many elements as its first slice has; the others may be longer. An output
// may be one of the inputs, but must not overlap it in any other way. An element's result does not
// depend on its place in the slice. Paths differ from one another in the last bits, and in the sign
// of a zero chosen from two by a maximum or minimum.
//
// Routines run on the calling goroutine, and Go cannot preempt assembly, so callers split long
// slices. Reductions keep a few dozen partial sums, which is another reason to.
package simd

//go:generate go -C gen run .
