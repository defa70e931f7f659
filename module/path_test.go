//strutvet:ignore some of these models break the rules on purpose

package module_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// wide holds size layers in each kind of container.
type wide struct {
	module.Base
	List     []*scale
	ByName   map[string]layer
	ByNumber map[int]*scale
	Inline   []*scale          `nn:",inline"`
	Named    map[string]*scale `nn:",inline"`
}

var widePrefixes = []string{"list.", "by_name.", "by_number.", "", "layer"}

func newWide(size int) *wide {
	m := &wide{ByName: map[string]layer{}, ByNumber: map[int]*scale{}, Named: map[string]*scale{}}
	for i := range size {
		m.List, m.Inline = append(m.List, newScale()), append(m.Inline, newScale())
		m.ByName[strconv.Itoa(i)], m.ByNumber[i] = newScale(), newScale()
		m.Named[fmt.Sprint("layer", i)] = newScale()
	}
	return module.Register(m)
}

// callsByPath take the path of a layer.
var callsByPath = map[string]func(m module.Module, path string) error{
	"Lookup": func(m module.Module, path string) error {
		_, err := module.Lookup[*grad.Parameter](m, path+".w")
		return err
	},
	"Set": func(m module.Module, path string) error { return module.Set(m, path, newScale()) },
	"Watch": func(m module.Module, path string) error {
		stop, err := module.Watch(m, path, func(*tensor.Tensor) {})
		if err == nil {
			_ = stop() // it complains that nothing ran
		}
		return err
	},
	"ParametrizeAndMerge": func(m module.Module, path string) error {
		if err := module.Parametrize(m, path+".w", newShift(1)); err != nil {
			return err
		}
		return module.Merge(m, path)
	},
}

// A walk of all of a wide model allocates for each map entry and each index above 99.
func TestCallsByPathDoNotReadTheWholeModel(t *testing.T) {
	small, large := newWide(10), newWide(2000)
	for _, prefix := range widePrefixes {
		compare := func(title string, call func(m module.Module)) {
			few := testing.AllocsPerRun(5, func() { call(small) })
			if many := testing.AllocsPerRun(5, func() { call(large) }); many > 2*few {
				t.Errorf("%s at %q: %v allocations in a large model, %v in a small one",
					title, prefix, many, few)
			}
		}
		for title, call := range callsByPath {
			compare(title, func(m module.Module) { expect.NoError(t, call(m, prefix+"7")) })
		}
		compare("a miss", func(m module.Module) {
			_, err := module.Lookup[module.Module](m, prefix+"7.banana")
			expect.Error(t, err, "has w")
		})
	}
}

func TestLookupTakesOnlyTheUsualSpellingOfANumber(t *testing.T) {
	models := []module.Module{
		hold([]*scale{newScale(), newScale()}), hold(map[int8]*scale{0: newScale(), 1: newScale()}),
	}
	for _, m := range models {
		for _, path := range []string{"v.01", "v.+1", "v.-1", "v.2", "v.257", "v.x", "v.", "v..1", "v.1.", ".v"} {
			_, err := module.Lookup[module.Module](m, path)
			expect.Error(t, err, "nothing at the path")
		}
	}
}

func TestLookupReportsAFaultOnTheWay(t *testing.T) {
	_, err := module.Lookup[module.Module](hold([]*scale{nil}), "v.0.w")
	expect.Error(t, err, "v.0 (", "is nil")
	_, err = module.Lookup[module.Module](hold(map[string]any{"a": newScale(), "a.w": parameter(1)}), "v.a.w")
	expect.Error(t, err, "same key")
}

func TestSetSeesFaultsThatReachOffThePath(t *testing.T) {
	dottedKey := hold(map[string]any{"a": &pair{parameter(1), parameter(1)}, "a.w": parameter(1)})
	expect.Error(t, module.Set(dottedKey, "v.a", newScale()), "same key")

	dottedName := hold(struct {
		A *scale          `nn:",optional"`
		B *grad.Parameter `nn:",name=a.w"`
	}{B: parameter(1)})
	expect.Error(t, module.Set(dottedName, "v.a", newScale()), "same key")

	// Only what is inside the two interfaces makes them claim one key.
	dottedList := hold(map[string]any{"a": newScale(), "a.x": []any{newScale()}})
	expect.Error(t, module.Set(dottedList, "v.a", map[string]any{"x": []any{newScale()}}), "same key")

	// The way back to the slot leads through a module that is not on the path.
	inner := &link{To: []any{newScale()}}
	outer := &link{To: []any{inner, hold(inner)}}
	m := hold(outer)
	expect.Error(t, module.Set(m, "v.to.0.to.0", outer), "cycle")
	expect.NoError(t, module.Validate(m))
}

func TestSetAcceptsAValueWithAFaultThatTheModelHad(t *testing.T) {
	m, next := hold(&scale{}), &scale{}
	expect.NoError(t, module.Set(m, "v", next))
	if m.V != next {
		t.Error("the value was not assigned")
	}
}

func BenchmarkByPath(b *testing.B) {
	for _, size := range []int{200, 2000} {
		m := newWide(size)
		for title, call := range callsByPath {
			b.Run(fmt.Sprintf("%s/layers=%d", title, size*len(widePrefixes)), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if err := call(m, widePrefixes[i%len(widePrefixes)]+strconv.Itoa(i%size)); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
