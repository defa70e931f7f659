package prim

import "math/bits"

// Each doubling of size has 2^classBits classes, so rounding up wastes less than an eighth.
const classBits = 3

// SizeClasses is more than the number of any size class.
const SizeClasses = bits.UintSize << classBits

// SizeClass returns the class in which a pool keeps blocks for a request of more than 8 bytes, and
// the size of those blocks. The next larger class has the next number.
func SizeClass(bytes int) (class, size int) {
	shift := bits.Len(uint(bytes-1)) - 1 - classBits
	steps := (bytes-1)>>shift + 1
	return shift<<classBits + steps, steps << shift
}
