package simd

import "unsafe"

// Reverse sets dst to the first len(dst) elements of x, backwards. The two must not overlap.
func Reverse[T Float](dst, x []T) {
	x = x[:len(dst)]
	rest := len(dst) % Lanes()
	reverseVectors(dst[:len(dst)-rest], x[rest:])
	reverseVectorsGo(dst[len(dst)-rest:], x[:rest])
}

// EveryOther sets dst[i] = x[2·i]. The two must not overlap.
func EveryOther[T Float](dst, x []T) {
	if dst = lastOfEveryOther(dst, x); Is32[T]() {
		evenWords(wordsIn(dst), wordsIn(x))
	} else {
		evenPairs(wordsIn(dst), wordsIn(x))
	}
}

// EveryOtherShort is EveryOther for 16 bits.
func EveryOtherShort(dst, x []uint16) { evenShorts(lastOfEveryOther(dst, x), x) }

// lastOfEveryOther does the end of dst, and returns the whole vectors that are left. A vector also
// reads the gap after its last element, which the last of x does not have.
func lastOfEveryOther[T any](dst, x []T) []T {
	left := max(len(dst)-1, 0) &^ (Lanes() - 1)
	for i := left; i < len(dst); i++ {
		dst[i] = x[2*i]
	}
	return dst[:left]
}

func wordsIn[T Float](x []T) []uint32 {
	first := unsafe.SliceData(x)
	return unsafe.Slice((*uint32)(unsafe.Pointer(first)), len(x)*int(unsafe.Sizeof(*first))/4)
}

func reverseVectorsGo[T Float](dst, x []T) {
	for i := range dst {
		dst[i] = x[len(dst)-1-i]
	}
}

func evenWordsGo(dst, x []uint32) {
	for i := range dst {
		dst[i] = x[2*i]
	}
}

func evenPairsGo(dst, x []uint32) {
	for i := 0; i < len(dst); i += 2 {
		dst[i], dst[i+1] = x[2*i], x[2*i+1]
	}
}

func evenShortsGo(dst, x []uint16) {
	for i := range dst {
		dst[i] = x[2*i]
	}
}
