package tensor

import (
	"slices"
	"strings"
)

// Outer returns the matrix of the products t[i]·u[j] of two vectors.
func (t *Tensor) Outer(u *Tensor) *Tensor {
	if t.Rank() != 1 || u.Rank() != 1 {
		failf([]*Tensor{t, u}, "needs two vectors")
	}
	return t.Unsqueeze(1).Mul(u)
}

// Einsum multiplies operands and sums over the letters that equation leaves out
// of its output, as in "bij,bjk->bik". Without "->" the output is the letters
// that occur once, sorted. "..." stands for dimensions that have no letter, a
// letter repeated in one operand takes a diagonal, and sizes of one broadcast.
//
// Operands are contracted from left to right, by MatMul wherever there is a sum.
// With one operand the result may be a view.
func Einsum(equation string, operands ...*Tensor) *Tensor {
	terms, output := parseEinsum(equation, operands)
	sizes := map[rune]int{}
	for _, x := range terms {
		for d, label := range x.labels {
			switch known, seen := sizes[label]; {
			case !seen || known == 1:
				sizes[label] = x.Size(d)
			case x.Size(d) != 1 && x.Size(d) != known:
				failf(operands, "%q gives one subscript the sizes %d and %d",
					equation, known, x.Size(d))
			}
		}
	}
	for i := range terms {
		terms[i] = terms[i].withoutRepeats().withoutBroadcast(sizes)
	}

	dtype := operands[0].DType()
	otherDType := func(t *Tensor) bool { return t.DType() != dtype }
	if !dtype.isHalf() || isOneStep(terms, output) || slices.ContainsFunc(operands, otherDType) {
		return contractAll(terms, output, (*Tensor).MatMul)
	}
	for i := range terms { // a partial result may not fit in 16 bits
		terms[i].Tensor = terms[i].wide()
	}
	return contractAll(terms, output, (*Tensor).matMul).To(dtype)
}

// isOneStep reports whether one sum or one product gives the output.
func isOneStep(terms []factor, output []rune) bool {
	if len(terms) != 2 {
		return len(terms) == 1
	}
	_, leftOnly := partition(terms[0].labels, slices.Concat(output, terms[1].labels))
	_, rightOnly := partition(terms[1].labels, slices.Concat(output, terms[0].labels))
	return len(leftOnly)+len(rightOnly) == 0
}

func contractAll(terms []factor, output []rune, matMul func(a, b *Tensor) *Tensor) *Tensor {
	x := terms[0]
	for i, y := range terms[1:] {
		later := slices.Clone(output)
		for _, z := range terms[i+2:] {
			later = append(later, z.labels...)
		}
		x = contract(x.summedTo(slices.Concat(later, y.labels)),
			y.summedTo(slices.Concat(later, x.labels)), later, matMul)
	}
	return x.summedTo(output).arranged(output)
}

// A factor is a tensor with a label for each dimension: a letter, or for those
// behind "..." a negative number that counts from the last.
type factor struct {
	*Tensor
	labels []rune
}

func parseEinsum(equation string, operands []*Tensor) (terms []factor, output []rune) {
	inputs, result, explicit := strings.Cut(strings.ReplaceAll(equation, " ", ""), "->")
	subscripts := strings.Split(inputs, ",")
	if len(subscripts) != len(operands) {
		failf(operands, "%q is for %d operands, not %d", equation, len(subscripts), len(operands))
	}
	labelsOf := func(subscript string, unnamed int) []rune {
		before, after, ellipsis := strings.Cut(subscript, "...")
		notLetter := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
		if strings.ContainsFunc(before+after, notLetter) {
			failf(operands, `%q may hold only letters and one "..." for each tensor`, equation)
		}
		labels := []rune(before)
		for i := -unnamed; ellipsis && i < 0; i++ {
			labels = append(labels, rune(i))
		}
		return append(labels, []rune(after)...)
	}

	uses, widest := map[rune]int{}, 0
	for i, t := range operands {
		unnamed := t.Rank() - len(labelsOf(subscripts[i], 0))
		x := factor{t, labelsOf(subscripts[i], unnamed)}
		if len(x.labels) != t.Rank() {
			failf(operands, "the subscripts %q do not fit the %d dimensions of operand %d",
				subscripts[i], t.Rank(), i)
		}
		for _, label := range x.labels {
			uses[label]++
		}
		terms, widest = append(terms, x), max(widest, unnamed)
	}
	if !explicit {
		for label, count := range uses {
			if label < 0 || count == 1 {
				output = append(output, label)
			}
		}
		slices.Sort(output)
		return terms, output
	}
	output = labelsOf(result, widest)
	for i, label := range output {
		if uses[label] == 0 || slices.Contains(output[:i], label) {
			failf(operands, "the output of %q names %q twice, or no operand does", equation, label)
		}
	}
	return terms, output
}

// withoutRepeats takes the diagonal of dimensions that share a label.
func (x factor) withoutRepeats() factor {
	for d, label := range x.labels {
		if first := slices.Index(x.labels, label); first < d {
			if x.Size(first) != x.Size(d) {
				x.failf("the subscript %q is repeated for dimensions of different sizes", label)
			}
			return factor{x.Diagonal(0, first, d), append(without(without(x.labels, d), first), label)}.withoutRepeats()
		}
	}
	return x
}

// withoutBroadcast drops dimensions of size one whose label has another size elsewhere.
func (x factor) withoutBroadcast(sizes map[rune]int) factor {
	for d, label := range slices.Backward(x.labels) {
		if x.Size(d) != sizes[label] {
			x = factor{x.Squeeze(d), without(x.labels, d)}
		}
	}
	return x
}

// summedTo adds up the dimensions whose labels are not needed.
func (x factor) summedTo(needed []rune) factor {
	kept, gone := partition(x.labels, needed)
	if len(gone) == 0 {
		return x
	}
	return factor{x.Sum(x.dimsOf(gone)...), kept}
}

func (x factor) dimsOf(labels []rune) []int {
	dims := make([]int, len(labels))
	for i, label := range labels {
		dims[i] = slices.Index(x.labels, label)
	}
	return dims
}

func (x factor) sizesOf(labels []rune) []int {
	sizes := x.dimsOf(labels)
	for i, d := range sizes {
		sizes[i] = x.Size(d)
	}
	return sizes
}

func (x factor) arranged(labels []rune) *Tensor { return x.Permute(x.dimsOf(labels)...) }

// matrices returns x as [batch, rows, columns], each made of a group of labels.
func (x factor) matrices(batch, rows, columns []rune) *Tensor {
	return x.arranged(slices.Concat(batch, rows, columns)).
		Reshape(product(x.sizesOf(batch)), product(x.sizesOf(rows)), product(x.sizesOf(columns)))
}

// contract multiplies x and y and sums over shared labels that are not needed later.
func contract(x, y factor, later []rune, multiply func(a, b *Tensor) *Tensor) factor {
	shared, left := partition(x.labels, y.labels)
	_, right := partition(y.labels, x.labels)
	batch, inner := partition(shared, later)
	if len(inner) == 0 {
		multiply = (*Tensor).Mul
	}
	out := multiply(x.matrices(batch, left, inner), y.matrices(batch, inner, right))
	return factor{
		out.Reshape(slices.Concat(x.sizesOf(batch), x.sizesOf(left), y.sizesOf(right))...),
		slices.Concat(batch, left, right),
	}
}

// partition splits labels into those in set and the rest.
func partition(labels, set []rune) (in, out []rune) {
	for _, label := range labels {
		if slices.Contains(set, label) {
			in = append(in, label)
		} else {
			out = append(out, label)
		}
	}
	return in, out
}
