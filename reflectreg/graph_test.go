package reflectreg_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

type plainVertex struct {
	Edges []any
	W     *grad.Parameter
}

type moduleVertex struct {
	plainVertex
	module.Base
}

// On random graphs of modules and plain structs, a walk must agree with brute
// force on whether a module lies on a cycle, and list what can be reached once.
func TestWalkAgainstReachability(t *testing.T) {
	const size = 6
	walker := reflectreg.NewWalker[module.Module, module.Base]()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		var values [size]any
		var vertices [size]*plainVertex
		for i := range size {
			m := &moduleVertex{plainVertex: plainVertex{W: grad.NewParameter(tensor.Ones(1))}}
			if values[i], vertices[i] = m, &m.plainVertex; random.IntN(3) > 0 {
				values[i] = vertices[i]
			}
		}
		var reaches [size][size]bool
		for range random.IntN(10) {
			from, to := random.IntN(size), random.IntN(size)
			vertices[from].Edges, reaches[from][to] = append(vertices[from].Edges, values[to]), true
		}
		for via := range size {
			for from := range size {
				for to := range size {
					reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
				}
			}
		}
		cyclic, reachable := false, 0
		for i, value := range values {
			if _, isModule := value.(module.Module); i == 0 || reaches[0][i] {
				cyclic, reachable = cyclic || isModule && reaches[i][i], reachable+1
			}
		}

		tree := walker.Walk(values[0])
		if err := tree.Err(); (err != nil) != cyclic {
			t.Fatalf("round %d: cyclic is %v, but the error is %v", round, cyclic, err)
		}
		if listed := len(slices.Collect(tree.Distinct(reflectreg.Parameter))); listed != reachable {
			t.Fatalf("round %d: %d parameters, want %d", round, listed, reachable)
		}
		err := tree.EveryKey(func(key string, n *reflectreg.Node) {
			if found, err := tree.Find(key); err != nil || found.Parameter() != n.Parameter() {
				t.Fatalf("round %d: the key %q does not lead to its parameter: %v", round, key, err)
			}
			if _, found, err := walker.Find(values[0], key); err != nil || found.Parameter() != n.Parameter() {
				t.Fatalf("round %d: a walk along %q does not end at its parameter: %v",
					round, key, err)
			}
		})
		if err != nil {
			t.Fatal(err)
		}

		// A new edge that closes a cycle must leave a doubt at its path.
		keys := maps.Collect(tree.Keyed(reflectreg.Parameter))
		key := slices.Sorted(maps.Keys(keys))[random.IntN(len(keys))]
		owns := func(v *plainVertex) bool { return v.W == keys[key].Parameter() }
		owner := vertices[slices.IndexFunc(vertices[:], owns)]
		path := strings.TrimSuffix(key, "w") + "edges." + strconv.Itoa(len(owner.Edges))
		owner.Edges = append(owner.Edges, values[random.IntN(size)])
		if err := walker.Walk(values[0]).Err(); !cyclic && err != nil && walker.SoundAt(values[0], path) {
			t.Fatalf("round %d: %q is called sound, but %v", round, path, err)
		}
	}
}
