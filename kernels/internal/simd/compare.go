package simd

func equalGo[T Float](dst []uint8, a, b []T) {
	for i := range dst {
		dst[i] = oneIf(a[i] == b[i])
	}
}

func notEqualGo[T Float](dst []uint8, a, b []T) {
	for i := range dst {
		dst[i] = oneIf(a[i] != b[i])
	}
}

func lessGo[T Float](dst []uint8, a, b []T) {
	for i := range dst {
		dst[i] = oneIf(a[i] < b[i])
	}
}

func lessOrEqualGo[T Float](dst []uint8, a, b []T) {
	for i := range dst {
		dst[i] = oneIf(a[i] <= b[i])
	}
}

func ifEqualGo[T Float](dst, a, b, yes, no []T) {
	for i := range dst {
		dst[i] = [2]T{no[i], yes[i]}[oneIf(a[i] == b[i])]
	}
}

func ifLessGo[T Float](dst, a, b, yes, no []T) {
	for i := range dst {
		dst[i] = [2]T{no[i], yes[i]}[oneIf(a[i] < b[i])]
	}
}

func ifLessOrEqualGo[T Float](dst, a, b, yes, no []T) {
	for i := range dst {
		dst[i] = [2]T{no[i], yes[i]}[oneIf(a[i] <= b[i])]
	}
}

func oneIf(holds bool) uint8 {
	if holds {
		return 1
	}
	return 0
}

// whereGo chooses by an index, since masks are often random and a branch would mispredict.
func whereGo[T any](dst []T, holds []uint8, a, b []T) {
	choices := [2][]T{b, a}
	for i := range dst {
		dst[i] = choices[holds[i]&1][i]
	}
}

func whereShortsGo(dst []uint16, holds []uint8, a, b []uint16) { whereGo(dst, holds, a, b) }
