package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/strut/strut/internal/nntag"
)

// checkStruct reports bad tags, clashing keys and, in a module, untagged tensors.
func (c *checker) checkStruct(node *ast.StructType) {
	fields, ok := c.TypesInfo.TypeOf(node).(*types.Struct)
	if !ok {
		return
	}
	owners := map[string]string{} // key to the field that has it
	index := 0
	for _, declaration := range node.Fields.List {
		for i := range max(1, len(declaration.Names)) {
			text := fields.Tag(index)
			tag, mistake := nntag.Parse(text)
			f := walkedField{fields.Field(index), tag}
			index++
			walked := f.Name() != "_" && tag.Role != nntag.Ignore
			if mistake == nil && walked {
				mistake = misfit(f)
			}
			switch {
			case i > 0: // the names of one declaration share its tag
			case mistake != nil:
				var fixes []analysis.SuggestedFix
				if mistake.Fix != nil {
					fixes = append(fixes, retag(declaration, text, *mistake.Fix))
				}
				c.report(declaration.Tag, fixes, "%s: %s", f.Name(), mistake.Message)
			case walked && isModule(fields):
				c.checkUntagged(declaration, f, text)
			}
			if core, _ := describe(f.Type()); isModule(fields) {
				c.judged.Set(core, true)
			}
			if walked {
				c.claimKeys(declaration, f, owners)
			}
		}
	}
}

// claimKeys leaves a clash within one embedded struct to that struct's own check.
func (c *checker) claimKeys(declaration *ast.Field, f walkedField, owners map[string]string) {
	claims := keysOf(f, map[types.Type]bool{})
	for _, claim := range claims {
		if owner, taken := owners[claim.key]; taken {
			c.report(declaration, nil, "%s has the same key %q as %s; "+
				"give one of them another with name= in its tag",
				claim.field, claim.key, owner)
		}
	}
	for _, claim := range claims {
		owners[claim.key] = cmp.Or(owners[claim.key], claim.field)
	}
}

type claim struct{ key, field string }

// keysOf returns the field's key, or those of its fields if it is embedded or inline.
func keysOf(f walkedField, open map[types.Type]bool) (claims []claim) {
	target := pointee(f.Type())
	_, isStruct := target.Underlying().(*types.Struct)
	embedsStruct := f.Embedded() && isStruct && !isLeaf(target)
	inline := f.tag.Name == "" && (f.tag.Inline || embedsStruct)
	if !inline && holds(f, isState) {
		return []claim{{cmp.Or(f.tag.Name, nntag.Key(f.Name())), f.Name()}}
	}
	if !inline || open[target] {
		return nil
	}
	open[target] = true
	defer delete(open, target)
	for inner := range walkedFields(target) {
		for _, c := range keysOf(inner, open) {
			claims = append(claims, claim{c.key, f.Name() + "." + c.field})
		}
	}
	return claims
}

// retag gives a field the tag, and keeps what text has for other packages.
func retag(declaration *ast.Field, text string, tag nntag.Tag) analysis.SuggestedFix {
	message := fmt.Sprintf("Tag it nn:%q", tag)
	if tag == (nntag.Tag{}) {
		message = "Remove the nn tag"
	}
	switch text = nntag.Rewrite(text, tag); {
	case strings.Contains(text, "`"):
		text = " " + strconv.Quote(text)
	case text != "":
		text = " `" + text + "`"
	}
	return fix(message, replace(declaration.Type.End(), declaration.End(), text))
}
