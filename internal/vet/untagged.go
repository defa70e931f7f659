package vet

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/strut/strut/internal/nntag"
)

const untaggedTensor = `tensor field %s has no tag, so it is neither trained, moved nor saved; ` +
	`tag it nn:"buffer", nn:"buffer,transient" or nn:"ignore"`

// checkUntagged reports a module's field that is an untagged tensor, or has one inside.
func (c *checker) checkUntagged(declaration *ast.Field, f walkedField, text string) {
	ignore := retag(declaration, text, nntag.Tag{Role: nntag.Ignore})
	if isTensorValue(f.Type()) {
		c.report(declaration, nil, "%s: %s", f.Name(), nntag.TensorByValue)
	} else if isTensor(f.Type()) && f.tag.Role == nntag.None {
		c.report(declaration, []analysis.SuggestedFix{
			retag(declaration, text, nntag.Tag{Role: nntag.Buffer}),
			retag(declaration, text, nntag.Tag{Role: nntag.Buffer, Transient: true}),
			ignore,
		}, untaggedTensor+", or make it a *grad.Parameter", f.Name())
	} else if inner := untaggedInside(f.Type(), map[types.Type]bool{}); inner != "" {
		// Ignoring the field is no fix if that would hide state as well.
		var fixes []analysis.SuggestedFix
		if !holds(f, isState) {
			fixes = append(fixes, ignore)
		}
		c.report(declaration, fixes, untaggedTensor, f.Name()+"."+inner)
	}
}

// checkInstances reports, at its first use, a generic module that is no other module's field
// and whose type arguments give it an untagged tensor.
func (c *checker) checkInstances() {
	inOrder := func(a, b *ast.Ident) int { return cmp.Compare(a.Pos(), b.Pos()) }
	for _, name := range slices.SortedFunc(maps.Keys(c.TypesInfo.Instances), inOrder) {
		t := c.TypesInfo.Instances[name].Type
		if constructor, ok := t.(*types.Signature); ok && constructor.Results().Len() > 0 {
			t = pointee(constructor.Results().At(0).Type())
		}
		if !isModule(t) || c.judged.Set(t, true) != nil {
			continue
		}
		if inner := untaggedInside(t, map[types.Type]bool{}); inner != "" {
			c.report(name, nil, untaggedTensor, types.TypeString(t, c.qualifier)+"."+inner)
		}
	}
}

func (c *checker) qualifier(pkg *types.Package) string {
	if pkg == c.Pkg {
		return ""
	}
	return pkg.Name()
}

// untaggedInside returns the Go path of an untagged tensor in the structs that t holds. A
// module answers for its own, except for those that only a type argument makes tensors.
func untaggedInside(t types.Type, seen map[types.Type]bool) string {
	core, _ := describe(t)
	if seen[core] {
		return ""
	}
	seen[core] = true
	for f := range walkedFields(core) {
		if declared := f.Origin(); isModule(core) && (declared == f.Var || isAnyTensor(declared.Type())) {
			continue
		}
		if isAnyTensor(f.Type()) && f.tag == (nntag.Tag{}) {
			return f.Name()
		}
		if inner := untaggedInside(f.Type(), seen); inner != "" {
			return f.Name() + "." + inner
		}
	}
	return ""
}

func isAnyTensor(t types.Type) bool { return isTensor(t) || isTensorValue(t) }
