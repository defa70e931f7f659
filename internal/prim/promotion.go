package prim

import "fmt"

// Promote returns the dtype in which a and b meet, as PyTorch's promote_types does.
func Promote(a, b DType) DType { return promotions[a][b] }

// Category orders bool below the integers, those below the floats, and those below complex numbers.
func (d DType) Category() int { return dtypes[d].category() }

var promotions = func() (table [DTypeCount][DTypeCount]DType) {
	for a := range table {
		for b := range table {
			table[a][b] = DType(smallestHolding(dtypes[:], dtypes[a], dtypes[b]))
		}
	}
	return table
}()

// smallestHolding returns the place in table of the smallest dtype that holds both a and b, within
// the higher of their categories.
func smallestHolding(table []dtypeFacts, a, b dtypeFacts) int {
	best := -1
	for i, d := range table {
		suits := d.category() == max(a.category(), b.category()) && d.holds(a) && d.holds(b)
		if suits && (best < 0 || d.size < table[best].size) {
			best = i
		}
	}
	if best < 0 {
		panic(fmt.Sprintf("strut: no dtype holds both %s and %s", a.name, b.name))
	}
	return best
}

func (d dtypeFacts) category() int {
	switch d.kind {
	case Booleans:
		return 0
	case Unsigned, Signed:
		return 1
	case Floats:
		return 2
	case Complexes:
		return 3
	}
	panic(fmt.Sprintf("strut: the table of dtypes has a row without a kind: %+v", d))
}

// holds reports whether other may be promoted to d. Any float counts as holding any integer.
func (d dtypeFacts) holds(other dtypeFacts) bool {
	switch {
	case d == other:
		return true
	case d.kind == other.kind, d.kind == Signed && other.kind == Unsigned:
		return d.size > other.size
	case d.kind == Complexes && other.kind == Floats:
		return d.size/2 >= other.size
	}
	return d.category() > other.category()
}
