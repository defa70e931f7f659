package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// MismatchError lists every way in which weights do not fit a model. Its message adds the likely fixes.
type MismatchError struct {
	// Missing keys are the model's alone, and Unexpected ones the file's.
	Missing, Unexpected []string
	// WrongShape and WrongDType list keys that both have.
	WrongShape, WrongDType []string
	// Disagreeing lists keys whose values differ from those of an earlier key that the model ties them to.
	Disagreeing []string

	lines []string
}

func (e *MismatchError) Error() string {
	return "the weights do not fit the model:\n\t" + strings.Join(e.lines, "\n\t")
}

func (e *MismatchError) addf(format string, args ...any) {
	e.lines = append(e.lines, fmt.Sprintf(format, args...))
}

func (p *loadPlan) mismatch(inert []stored.Inert, s *settings) error {
	report := p.report()
	e := &MismatchError{}
	fix, fixes := prefixFix(report, len(p.items))
	if !s.lenient || len(p.items) == 0 || fixes > len(p.items) {
		e.Missing, e.Unexpected = report.Missing, report.Unexpected
		if fixes > 0 {
			e.addf("%s", fix)
		} else {
			p.suggestNames(e, inert)
		}
		if len(p.items) == 0 && len(e.Missing)+len(e.Unexpected) > 0 {
			e.addf("No key matches.")
		}
		e.list("Missing from the file", e.Missing)
		e.list("Unexpected in the file", e.Unexpected)
	}
	var dtypes []string
	for i, it := range p.items {
		target := p.targets[i].tensor
		if got, want := it.shape(), target.Shape(); !slices.Equal(got, want) {
			e.WrongShape = append(e.WrongShape, it.key)
			e.addf("%q has shape %v in the file and %v in the model: %s.", it.key, got, want, shapeFix(got, want))
		}
		if !s.convert && !p.targets[i].takes(it, s) {
			got, want := it.dtype(), target.DType().String()
			if target.Encoding() != tensor.Dense {
				want = "quantized as " + target.Encoding().String()
			}
			e.WrongDType = append(e.WrongDType, it.key)
			dtypes = append(dtypes, fmt.Sprintf("%q (%s in the file, %s in the model)", it.key, got, want))
		}
	}
	if len(dtypes) > 0 {
		e.addf("Wrong dtype, which state.ConvertDTypes() would convert (%d): %s.", len(dtypes), strings.Join(dtypes, ", "))
	}
	if len(e.lines) > 0 {
		return e
	}
	return nil
}

func (e *MismatchError) list(heading string, keys []string) {
	quoted := make([]string, len(keys))
	for i, key := range keys {
		quoted[i] = strconv.Quote(key)
	}
	if len(keys) > 0 {
		e.addf("%s (%d): %s.", heading, len(keys), strings.Join(quoted, ", "))
	}
}

func shapeFix(got, want []int) string {
	squeezed := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
	}
	switch {
	case slices.Equal(squeezed(got), squeezed(want)):
		return "reshape it with state.Transform"
	case slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))):
		return "it looks transposed, which state.Transform can undo"
	}
	return "build the model with the file's sizes, or leave the key out with state.Only"
}

// prefixFix finds the change of prefix that would match the most missing keys, and returns advice and that number.
func prefixFix(report Report, matched int) (advice string, fixes int) {
	const maxStripped, maxAdded = 8, 3
	type change struct{ strip, add string }
	// For each ending of a missing key, the prefixes before it. A few will do, and keep this linear.
	prefixes := map[string][]string{}
	for _, key := range report.Missing {
		for _, cut := range cuts(key, maxAdded) {
			if known := prefixes[key[cut:]]; len(known) < 4 || cut == 0 {
				prefixes[key[cut:]] = append(known, key[:cut])
			}
		}
	}
	counts := map[change]int{}
	for _, key := range report.Unexpected {
		for _, cut := range cuts(key, maxStripped) {
			for _, prefix := range prefixes[key[cut:]] {
				counts[change{key[:cut], prefix}]++
			}
		}
	}
	if len(counts) == 0 {
		return "", 0
	}
	best := slices.MinFunc(slices.Collect(maps.Keys(counts)), func(a, b change) int {
		return cmp.Or(counts[b]-counts[a], len(a.add)-len(b.add), cmp.Compare(a.strip, b.strip), cmp.Compare(a.add, b.add))
	})
	strip := "state.StripPrefix"
	outside := func(key string) bool { return !strings.HasPrefix(key, best.strip) }
	if matched == 0 && slices.ContainsFunc(report.Unexpected, outside) {
		strip = "state.Subtree"
	}
	switch {
	case best.add == "":
		advice = fmt.Sprintf("The file's keys have the prefix %q: try %s(%[1]q).", best.strip, strip)
	case best.strip == "":
		advice = fmt.Sprintf("The model's keys have the prefix %q: load into that child, or try state.AddPrefix(%[1]q).", best.add)
	default:
		advice = fmt.Sprintf("The file has the prefix %q where the model has %q: try state.Rename, or a name= tag.", best.strip, best.add)
	}
	return advice, counts[best]
}

// cuts returns 0 and the positions after a key's first few dots.
func cuts(key string, most int) []int {
	positions := []int{0}
	for i := 0; i < len(key) && len(positions) <= most; i++ {
		if key[i] == '.' {
			positions = append(positions, i+1)
		}
	}
	return positions
}

// suggestNames explains the first few missing keys by an inert object, or by a like key of the same shape.
func (p *loadPlan) suggestNames(e *MismatchError, inert []stored.Inert) {
	for _, slot := range p.missing[:min(len(p.missing), 5)] {
		key, shape := slot.keys[0], slot.tensor.Shape()
		if i := slices.IndexFunc(inert, func(o stored.Inert) bool {
			return strings.HasSuffix("."+o.Key, "."+key) || strings.HasPrefix(key, o.Key+".")
		}); i >= 0 {
			e.addf("%q is in the file as %q, which is not read: save it as plain dense tensors.", inert[i].Key, inert[i].Kind)
			continue
		}
		closest, best := "", len(key)/3
		for _, it := range p.unexpected {
			if score := likeness(key, it.key); score > best && slices.Equal(it.shape(), shape) {
				closest, best = it.key, score
			}
		}
		if closest != "" {
			e.addf("The model's %q may be the file's %q: try state.Rename, or a name= tag.", key, closest)
		}
	}
}

// likeness counts the bytes that two keys share at their starts and ends, ignoring case.
func likeness(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	start, end, shorter := 0, 0, min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start + end
}
