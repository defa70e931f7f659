package reflectreg

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/strut/strut/internal/nntag"
)

// A block is memory of the model that the copy gets its own of: a struct, or
// the elements of a slice. Copying whole blocks is what keeps a pointer to a
// field or an element pointing into the same copy.
type block struct {
	from, to unsafe.Pointer
	elem     reflect.Type
	count    int
}

func (b block) start() uintptr { return uintptr(b.from) }
func (b block) end() uintptr   { return b.start() + uintptr(b.count)*b.elem.Size() }

type copier struct {
	*Walker
	blocks []block // in order of address, disjoint
	leaves map[unsafe.Pointer]unsafe.Pointer
	copies map[reference]reflect.Value
}

// A reference identifies a map or a slice.
type reference struct {
	at     unsafe.Pointer
	typ    reflect.Type
	length int
}

// Copy makes a deep copy of a tree from [Walker.Survey], and returns a function
// that gives the copy of any of its values. Each parameter, tensor and stream
// becomes what leaves maps it to, and each Base is left zero.
//
// Slices and maps are copied. A pointer to something that holds no state is
// shared, as is a func or an ignored field, unless it points into the model.
func (t *Tree) Copy(leaves map[any]any) (copyOf func(original any) any) {
	c := &copier{
		Walker: t.walker, blocks: t.blocks(),
		leaves: make(map[unsafe.Pointer]unsafe.Pointer, len(leaves)),
		copies: map[reference]reflect.Value{},
	}
	for from, to := range leaves {
		c.leaves[reflect.ValueOf(from).UnsafePointer()] = reflect.ValueOf(to).UnsafePointer()
	}
	for i := range c.blocks {
		b := &c.blocks[i]
		b.to = reflect.MakeSlice(reflect.SliceOf(b.elem), b.count, b.count).UnsafePointer()
	}
	for _, b := range c.blocks {
		c.copyElements(reflect.SliceAt(b.elem, b.to, b.count),
			reflect.SliceAt(b.elem, b.from, b.count))
	}
	return func(original any) (copied any) {
		c.copy(reflect.ValueOf(&copied).Elem(), reflect.ValueOf(&original).Elem())
		return copied
	}
}

func (t *Tree) blocks() []block {
	holdsAny := t.Holding(func(n *Node) bool {
		return claimsKey(n) || n.kind == Untracked || n.Attached()
	})
	var blocks []block
	for n := range t.Distinct(Container, Module) {
		var b block
		switch {
		case !holdsAny(n) && !n.plan.holds.any(holdsTensor), n.plan.sealed:
		case n.byPointer:
			b = block{from: n.at, elem: n.plan.typ, count: 1}
		case n.plan.walkAs == reflect.Slice:
			b = block{
				from: n.reflected().UnsafePointer(),
				elem: n.plan.typ.Elem(), count: n.reflected().Len(),
			}
		}
		if b.count > 0 && b.elem.Size() > 0 {
			blocks = append(blocks, b)
		}
	}
	slices.SortFunc(blocks, func(a, b block) int {
		return cmp.Or(cmp.Compare(a.start(), b.start()), cmp.Compare(b.end(), a.end()))
	})
	var disjoint []block
	for _, b := range blocks {
		if len(disjoint) == 0 || b.start() >= disjoint[len(disjoint)-1].end() {
			disjoint = append(disjoint, b)
		} else if last := &disjoint[len(disjoint)-1]; b.end() > last.end() { // slices of one array
			size := last.elem.Size()
			last.count = int((b.end() - last.start() + size - 1) / size)
		}
	}
	return disjoint
}

// moved returns where the size bytes at from are in the copy, or nil.
func (c *copier) moved(from unsafe.Pointer, size uintptr) unsafe.Pointer {
	if to, ok := c.leaves[from]; ok {
		return to
	}
	at := uintptr(from)
	i := sort.Search(len(c.blocks), func(i int) bool { return c.blocks[i].end() > at })
	if i == len(c.blocks) || at < c.blocks[i].start() || at+size > c.blocks[i].end() {
		return nil
	}
	return unsafe.Add(c.blocks[i].to, at-c.blocks[i].start())
}

// copy fills the zero value to. Both values are addressable.
func (c *copier) copy(to, from reflect.Value) {
	switch from.Kind() {
	case reflect.Struct:
		c.copyStruct(to, from)
	case reflect.Array:
		c.copyElements(to, from)
	case reflect.Slice, reflect.Map:
		if !from.IsNil() {
			to.Set(c.copyReferenced(from))
		}
	case reflect.Interface:
		if !from.IsNil() {
			to.Set(c.copyOf(from.Elem()))
		}
	default:
		to.Set(c.redirected(from))
	}
}

func (c *copier) copyOf(value reflect.Value) reflect.Value {
	to := reflect.New(value.Type()).Elem()
	c.copy(to, reflect.NewAt(value.Type(), addressableCopy(value)).Elem())
	return to
}

// redirected returns value as it is, unless it is a pointer into the model.
func (c *copier) redirected(value reflect.Value) reflect.Value {
	pointer := value
	if value.Kind() == reflect.Interface {
		pointer = value.Elem()
	}
	if pointer.Kind() == reflect.Pointer {
		target := pointer.Type().Elem()
		if to := c.moved(pointer.UnsafePointer(), target.Size()); to != nil {
			return reflect.NewAt(target, to).Convert(pointer.Type())
		}
	}
	return value
}

func (c *copier) copyStruct(to, from reflect.Value) {
	typ := from.Type()
	if typ == c.base || isLock(typ) {
		return
	}
	for i := range typ.NumField() {
		declared := typ.Field(i)
		at := func(v reflect.Value) reflect.Value { // unlike Field, this may read and set unexported ones
			return reflect.NewAt(declared.Type, v.Field(i).Addr().UnsafePointer()).Elem()
		}
		if tag, _ := nntag.Parse(string(declared.Tag)); tag.Role != nntag.Ignore {
			c.copy(at(to), at(from))
		} else if !isLock(declared.Type) {
			c.copyIgnored(at(to), at(from))
		}
	}
}

// copyIgnored shares an ignored field, except for its pointers into the model. A list of layers
// is copied, so that it lists the copy's. Other containers are not read, since
// they may be changing.
func (c *copier) copyIgnored(to, from reflect.Value) {
	kind := from.Kind()
	isList := kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map
	if isList && c.planFor(from.Type()).holds.any(holdsState) {
		c.copy(to, from)
	} else {
		to.Set(c.redirected(from))
	}
}

// isLock picks what starts afresh: the copy of a held lock would never be released.
func isLock(typ reflect.Type) bool {
	switch typ {
	case reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex](), reflect.TypeFor[sync.WaitGroup](),
		reflect.TypeFor[sync.Map]():
		return true
	}
	return false
}

func (c *copier) copyElements(to, from reflect.Value) {
	if kind := from.Type().Elem().Kind(); kind <= reflect.Complex128 || kind == reflect.String {
		reflect.Copy(to, from)
		return
	}
	for i := range from.Len() {
		c.copy(to.Index(i), from.Index(i))
	}
}

// copyReferenced copies a slice or map once, however many places refer to it.
func (c *copier) copyReferenced(from reflect.Value) reflect.Value {
	typ, length := from.Type(), from.Len()
	id := reference{from.UnsafePointer(), typ, length}
	if copied, ok := c.copies[id]; ok {
		return copied
	}
	if typ.Kind() == reflect.Map {
		to := reflect.MakeMapWithSize(typ, length)
		c.copies[id] = to
		for key, value := range from.Seq2() {
			to.SetMapIndex(c.redirected(key), c.copyOf(value))
		}
		return to
	}
	if at := c.moved(id.at, uintptr(length)*typ.Elem().Size()); at != nil && length > 0 {
		return reflect.SliceAt(typ.Elem(), at, length).Convert(typ)
	}
	to := reflect.MakeSlice(typ, length, length)
	c.copies[id] = to
	c.copyElements(to, from)
	return to
}
