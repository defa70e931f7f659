package vet

import (
	"go/token"
	"go/types"
	"iter"

	"github.com/strut/strut/internal/nntag"
)

// This file answers for go/types what reflectreg's plans answer for reflect.

func is(object types.Object, path, name string) bool {
	if fn, ok := object.(*types.Func); ok && fn == nil {
		return false
	}
	return object.Pkg() != nil && object.Pkg().Path() == path && object.Name() == name
}

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && is(named.Obj(), path, name)
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func hasMethod(t types.Type, wanted func(types.Object) bool) bool {
	for method := range types.NewMethodSet(t).Methods() {
		if wanted(method.Obj()) {
			return true
		}
	}
	return false
}

func marksModule(method types.Object) bool { return is(method, modulePath, "base") }

// isModule reports whether t is a struct that embeds module.Base.
func isModule(t types.Type) bool {
	_, isStruct := t.Underlying().(*types.Struct)
	return isStruct && hasMethod(types.NewPointer(t), marksModule)
}

var errorType = types.Universe.Lookup("error").Type()

// mayBeModule reports whether a value of type t can be a module or point to one.
func mayBeModule(t types.Type) bool {
	t = pointee(t)
	return isModule(t) || types.IsInterface(t) && !types.Identical(t, errorType)
}

// isParameter and isTensor look through containers.
func isParameter(t types.Type) bool {
	core, _ := describe(t)
	return isNamed(core, gradPath, "Parameter")
}

func isTensor(t types.Type) bool {
	_, described := describe(t)
	return described.Element == nntag.Tensor
}

func isTensorValue(t types.Type) bool {
	_, described := describe(t)
	return described.Element == nntag.TensorValue
}

func isLeaf(t types.Type) bool {
	return isNamed(t, gradPath, "Parameter") || isNamed(t, tensorPath, "Tensor") ||
		isNamed(t, tensorPath, "Generator") || isNamed(t, tensorPath, "Device")
}

// A walkedField is a field that a walk would look at.
type walkedField struct {
	*types.Var
	tag nntag.Tag
}

func walkedFields(t types.Type) iter.Seq[walkedField] {
	return func(yield func(walkedField) bool) {
		fields, ok := t.Underlying().(*types.Struct)
		for i := 0; ok && !isLeaf(t) && i < fields.NumFields(); i++ {
			tag, _ := nntag.Parse(fields.Tag(i))
			if f := fields.Field(i); f.Name() != "_" && tag.Role != nntag.Ignore && !yield(walkedField{f, tag}) {
				return
			}
		}
	}
}

// elem returns what a pointer, slice, array or map holds, or nil.
func elem(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Array, *types.Map:
		return t.(interface{ Elem() types.Type }).Elem()
	}
	return nil
}

// holds reports whether f, or a field at any depth inside it, is wanted once
// containers are looked through.
func holds(f walkedField, wanted func(core types.Type, tag nntag.Tag) bool) bool {
	seen := map[types.Type]bool{}
	var search func(walkedField) bool
	search = func(f walkedField) bool {
		t, _ := describe(f.Type())
		if wanted(t, f.tag) {
			return true
		}
		if !seen[t] {
			seen[t] = true
			for inner := range walkedFields(t) {
				if search(inner) {
					return true
				}
			}
		}
		return false
	}
	return search(f)
}

// isState picks what is sure to take a key.
func isState(t types.Type, tag nntag.Tag) bool {
	if types.IsInterface(t) {
		return hasMethod(t, func(m types.Object) bool {
			return m.Name() == "Forward" || marksModule(m)
		})
	}
	return tag.Role == nntag.Buffer || isModule(t) ||
		isNamed(t, gradPath, "Parameter") || isNamed(t, tensorPath, "Generator")
}

// isLayerInterface picks an interface that is there to hold layers.
func isLayerInterface(t types.Type) bool { return types.IsInterface(t) && isState(t, nntag.Tag{}) }

// typeHolds is holds for a type that is no field's.
func typeHolds(t types.Type, wanted func(core types.Type) bool) bool {
	f := walkedField{Var: types.NewVar(token.NoPos, nil, "", t)}
	return t != nil && holds(f, func(core types.Type, _ nntag.Tag) bool { return wanted(core) })
}

// learns reports whether a value of type t may hold something that a model must keep track of.
// A Linear and a Dropout do. A ReLU and a loss do not.
func learns(t types.Type) bool {
	return typeHolds(t, func(core types.Type) bool {
		return isLayerInterface(core) || ownsState(core)
	})
}

// ownsState picks a parameter, and a module with a random stream or a saved buffer.
func ownsState(t types.Type) bool {
	for f := range walkedFields(t) {
		saved := f.tag.Role == nntag.Buffer && !f.tag.Transient && !isNamed(t, layersPath, "Loss")
		if (saved || isNamed(pointee(f.Type()), tensorPath, "Generator")) && isModule(t) {
			return true
		}
	}
	return isNamed(t, gradPath, "Parameter")
}

func holdsTensor(t types.Type) bool {
	return typeHolds(t, func(core types.Type) bool { return isNamed(core, tensorPath, "Tensor") })
}

// anyOf reports whether one of a function's parameters or results has a wanted type.
func anyOf(list *types.Tuple, wanted func(types.Type) bool) bool {
	for v := range list.Variables() {
		if wanted(v.Type()) {
			return true
		}
	}
	return false
}

func mayBeState(t types.Type, tag nntag.Tag) bool {
	return isState(t, tag) || types.IsInterface(t) || isNamed(t, tensorPath, "Tensor")
}

// describe looks through containers to the type at their core. It leaves a
// struct or interface as Data; see misfit.
func describe(t types.Type) (core types.Type, described nntag.Type) {
	described.Name = types.TypeString(t, (*types.Package).Name)
	byPointer := false
	for seen := map[types.Type]bool{}; !seen[t]; t = elem(t) {
		seen[t] = true
		switch t.Underlying().(type) {
		case *types.Struct, *types.Basic, *types.Array:
		default:
			described.Nilable = true
		}
		if elem(t) == nil {
			break
		}
		_, byPointer = t.Underlying().(*types.Pointer)
		described.Many = described.Many || !byPointer
	}
	switch {
	case byPointer && isNamed(t, gradPath, "Parameter"):
		described.Element = nntag.Parameter
	case byPointer && isNamed(t, tensorPath, "Tensor"):
		described.Element = nntag.Tensor
	case isNamed(t, tensorPath, "Tensor"):
		described.Element = nntag.TensorValue
	case byPointer && isNamed(t, tensorPath, "Generator"):
		described.Element = nntag.Stream
	}
	return t, described
}

// misfit judges a field's tag by its type.
func misfit(f walkedField) *nntag.Mistake {
	core, described := describe(f.Type())
	if _, generic := types.Unalias(core).(*types.TypeParam); generic {
		return nil
	}
	if !isLeaf(core) && holds(walkedField{Var: f.Var}, mayBeState) {
		described.Element = nntag.Composite
	}
	return f.tag.Fit(described)
}
