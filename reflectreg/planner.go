package reflectreg

import (
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/nntag"
	"github.com/strut/strut/tensor"
)

func (w *Walker) planFor(typ reflect.Type) *plan {
	if p, ok := w.plans.Load(typ); ok {
		return p.(*plan)
	}
	w.planning.Lock()
	defer w.planning.Unlock()
	b := planner{Walker: w, drafts: map[reflect.Type]*plan{}}
	p := b.draft(typ)
	// Whether a tag fits depends on what the field can hold, and a misfit is
	// itself something that the types around it hold.
	b.spreadContents()
	for _, draft := range b.order {
		draft.checkTags()
	}
	b.spreadContents()
	for _, draft := range b.order {
		draft.prune()
	}
	for _, draft := range b.order {
		w.plans.Store(draft.typ, draft)
	}
	return p
}

// A planner drafts the plans of types that may refer to each other.
type planner struct {
	*Walker
	drafts map[reflect.Type]*plan
	order  []*plan // elements before their containers, recursion aside
}

func (b *planner) draft(typ reflect.Type) *plan {
	if p, ok := b.plans.Load(typ); ok {
		return p.(*plan)
	}
	if p, ok := b.drafts[typ]; ok {
		return p
	}
	p := &plan{typ: typ}
	b.drafts[typ] = p
	switch typ.Kind() {
	case reflect.Struct:
		b.draftStruct(p)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		p.walkAs, p.elem = typ.Kind(), b.draft(typ.Elem())
	case reflect.Chan:
		p.sealed, p.elem = true, b.draft(typ.Elem())
	case reflect.Map:
		p.elem = b.draft(typ.Elem())
		if key := reflect.Zero(typ.Key()); key.Kind() == reflect.String || key.CanInt() || key.CanUint() {
			p.walkAs = reflect.Map
		} else {
			p.sealed, p.key = true, b.draft(typ.Key())
		}
	case reflect.Interface:
		p.walkAs, p.holds = reflect.Interface, holdsUnknown
		if _, forwards := typ.MethodByName("Forward"); forwards || typ.Implements(b.module) {
			p.holds |= holdsState
		}
	}
	b.order = append(b.order, p)
	return p
}

func (b *planner) draftStruct(p *plan) {
	switch p.typ {
	case reflect.TypeFor[grad.Parameter]():
		p.kind, p.holds = Parameter, holdsState
	case reflect.TypeFor[tensor.Tensor]():
		p.kind, p.holds = Untracked, holdsTensor
	case reflect.TypeFor[tensor.Generator]():
		p.kind, p.holds = Stream, holdsStream
	case reflect.TypeFor[tensor.Device](): // its back end is no part of a model
	case reflect.TypeFor[sync.Map](), reflect.TypeFor[atomic.Value]():
		p.sealed, p.holds = true, holdsUnknown
	case b.base:
		p.kind, p.walkAs, p.holds, p.ownsBase = Module, reflect.Struct, holdsState, true
	default:
		if target := hiddenPointer(p.typ); target != nil {
			p.sealed, p.elem = true, b.draft(target)
		} else if redefinesParameter(p.typ) {
			p.sealed, p.holds = true, holdsState
		} else {
			b.draftFields(p)
		}
	}
}

// redefinesParameter reports whether typ was declared as "type T grad.Parameter".
func redefinesParameter(typ reflect.Type) bool {
	return typ.ConvertibleTo(reflect.TypeFor[grad.Parameter]())
}

// hiddenPointer returns *T for an atomic.Pointer[T] or a weak.Pointer[T].
func hiddenPointer(typ reflect.Type) reflect.Type {
	inTheirPackage := typ.PkgPath() == "sync/atomic" || typ.PkgPath() == "weak"
	if !inTheirPackage || !strings.HasPrefix(typ.Name(), "Pointer[") {
		return nil
	}
	return typ.Field(0).Type.Elem() // both begin with a [0]*T
}

func (b *planner) draftFields(p *plan) {
	p.walkAs = reflect.Struct
	if reflect.PointerTo(p.typ).Implements(b.module) {
		p.kind, p.holds, p.ownsBase = Module, holdsState, b.embedsBase(p.typ)
	}
	for declared := range p.typ.Fields() {
		tag, mistake := nntag.Parse(string(declared.Tag))
		isIgnored := mistake == nil && tag.Role == nntag.Ignore
		isUntaggedBase := declared.Anonymous && declared.Type == b.base &&
			mistake == nil && tag == nntag.Tag{}
		if declared.Name == "_" || isIgnored || isUntaggedBase {
			continue
		}
		f := field{
			owner: p.typ, name: declared.Name, offset: declared.Offset,
			plan: b.draft(declared.Type), tag: tag, embedded: declared.Anonymous,
		}
		if mistake != nil {
			f.fault = mistake.Message
		}
		if tag.Role == nntag.Ignore {
			f.plan = b.draft(reflect.TypeFor[struct{}]()) // misspelt: report it, and still do not look
		}
		p.fields = append(p.fields, f)
	}
}

// embedsBase reports whether Base is embedded by value all the way down.
func (b *planner) embedsBase(typ reflect.Type) bool {
	if typ == b.base {
		return true
	}
	for f := range typ.Fields() {
		if f.Anonymous && f.Type.Kind() == reflect.Struct && b.embedsBase(f.Type) {
			return true
		}
	}
	return false
}

// spreadContents repeats until nothing changes, since types can be recursive.
func (b *planner) spreadContents() {
	for changed := true; changed; {
		changed = false
		for _, p := range b.order {
			if holds := p.holds | p.inherited(); holds != p.holds {
				p.holds, changed = holds, true
			}
		}
	}
}
