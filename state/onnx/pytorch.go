package onnx

import (
	"regexp"
	"slices"
	"strings"

	"github.com/strut/strut/state/internal/onnxpb"
)

// PyTorch's exporters store parameters that happen to be equal once, and a tied one twice. Neither
// matters to a result, but both do to training. The code here undoes them.

// The metadata that the exporter on torch.export leaves on a graph, a value and a node.
const (
	signatureKey  = "pkg.torch.export.ExportedProgram.graph_signature"
	foldedFromKey = "pkg.onnxscript.optimizer.folded_from"
	callKey       = "pkg.torch.onnx.fx_node"
)

var (
	signatureLine = regexp.MustCompile(`(\w+): (PARAMETER|BUFFER|CONSTANT_TENSOR) target='([^']*)'`)
	stateArgument = regexp.MustCompile(`%([pb]_\w+)`)
	// laterCall is how the older exporter tells a module's second call from its first.
	laterCall = regexp.MustCompile(`_\d+(/|$)`)
)

func lookUp(metadata []*onnxpb.Entry, key string) string {
	for _, entry := range metadata {
		if entry.Key == key {
			return entry.Value
		}
	}
	return ""
}

// A repair edits the main graph of a file from PyTorch.
type repair struct {
	model        *onnxpb.Model
	initializers map[string]*onnxpb.Tensor
}

// repairOf returns nil for a file from elsewhere.
func repairOf(model *onnxpb.Model) *repair {
	if model.Producer != "pytorch" {
		return nil
	}
	r := &repair{model, map[string]*onnxpb.Tensor{}}
	for _, t := range model.Graph.Initializers {
		r.initializers[t.Name] = t
	}
	return r
}

func (r *repair) addCopy(name string, original *onnxpb.Tensor) {
	twin := *original
	twin.Name, r.initializers[name] = name, &twin
	r.model.Graph.Initializers = append(r.model.Graph.Initializers, &twin)
	r.model.IRVersion = max(r.model.IRVersion, 4) // before it, each had to be an input too
}

// separateIdentities is for the older exporter, which makes an equal parameter by an Identity. It
// does so too for the transposed weight of a layer that is called twice, and that stays tied.
func (r *repair) separateIdentities() {
	g, layers := r.model.Graph, map[string]string{} // the last to read each value
	for _, n := range g.Nodes {
		for _, name := range n.Inputs {
			if n.Op != "Identity" && len(n.Name) < 1000 {
				layers[name] = n.Name
			}
		}
	}
	layerOf := func(value string) string { return laterCall.ReplaceAllString(layers[value], "$1") }
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *onnxpb.Node) bool {
		if n.Op != "Identity" || n.Domain != "" || len(n.Inputs) != 1 || len(n.Outputs) != 1 {
			return false
		}
		from, to := n.Inputs[0], n.Outputs[0]
		isSameLayer := strings.HasPrefix(to, "onnx::") && layerOf(from) == layerOf(to)
		if r.initializers[from] == nil || strings.HasPrefix(to, "/") || isSameLayer {
			return false
		}
		r.addCopy(to, r.initializers[from])
		return true
	})
}

// separateVectors is for the newer exporter, which merges equal vectors, such as the weights of
// fresh norms. Each node still has the text of the call that it came from, with the true arguments.
func (r *repair) separateVectors() {
	g, keys, taken := r.model.Graph, map[string]string{}, map[string]bool{}
	for _, line := range signatureLine.FindAllStringSubmatch(lookUp(g.Metadata, signatureKey), -1) {
		keys[line[1]] = line[3]
	}
	for _, n := range g.Nodes {
		for _, name := range n.Outputs {
			taken[name] = true
		}
	}
	for _, input := range g.Inputs {
		taken[input.Name] = true
	}
	for name := range r.initializers {
		taken[name] = true
	}
	copiedFrom := map[string]string{}
	direct := []string{
		"Add", "Mul", "Gemm", "Conv", "LayerNormalization", "RMSNormalization", "BatchNormalization",
	}
	for _, n := range g.Nodes {
		arguments := stateArgument.FindAllStringSubmatch(lookUp(n.Metadata, callKey), -1)
		var stored []int
		for i, name := range n.Inputs {
			if r.initializers[name] != nil {
				stored = append(stored, i)
			}
		}
		if n.Op == "Add" && len(arguments) == 2 { // the second half of a linear layer
			arguments = arguments[1:]
		}
		if len(stored) != len(arguments) || !slices.Contains(direct, n.Op) {
			continue
		}
		for j, i := range stored {
			key, t := keys[arguments[j][1]], r.initializers[n.Inputs[i]]
			if key != "" && !taken[key] && len(t.Dims) == 1 {
				r.addCopy(key, t)
				taken[key], copiedFrom[key] = true, t.Name
			}
			if from, isCopy := copiedFrom[key]; isCopy && from == t.Name {
				n.Inputs[i] = key
			}
		}
	}
}

// tieHeads replaces the weight of a MatMul that is a table of embeddings, transposed, by just that.
func (r *repair) tieHeads(open onnxpb.Opener) {
	g, tables, heads := r.model.Graph, map[[2]int64]*onnxpb.Tensor{}, map[string]bool{}
	for _, n := range g.Nodes {
		if len(n.Inputs) != 2 {
			continue
		}
		if t := r.initializers[n.Inputs[0]]; n.Op == "Gather" && t != nil && len(t.Dims) == 2 {
			tables[[2]int64{t.Dims[1], t.Dims[0]}] = t
		} else if n.Op == "MatMul" && madeUpName.MatchString(n.Inputs[1]) {
			heads[n.Inputs[1]] = true
		}
	}
	for _, input := range g.Inputs {
		delete(heads, input.Name)
	}
	var transposes []*onnxpb.Node
	g.Initializers = slices.DeleteFunc(g.Initializers, func(t *onnxpb.Tensor) bool {
		if !heads[t.Name] || len(t.Dims) != 2 {
			return false
		}
		table := tables[[2]int64(t.Dims)]
		if table == nil || table == t || !isTransposeOf(t, table, open) {
			return false
		}
		transposes = append(transposes,
			&onnxpb.Node{Op: "Transpose", Inputs: []string{table.Name}, Outputs: []string{t.Name}})
		return true
	})
	g.Nodes = append(transposes, g.Nodes...)
}

func isTransposeOf(a, b *onnxpb.Tensor, open onnxpb.Opener) bool {
	x, errX := a.Read(open)
	y, errY := b.Read(open)
	if errX != nil || errY != nil {
		return false // an error that matters comes again
	}
	defer discard(x, y)
	return x.DType() == y.DType() && x.Equal(y.T())
}

var (
	productInLayer = regexp.MustCompile(`^/(.+)/MatMul$`)
	oneSource      = regexp.MustCompile(`^\['([^']+)'\]$`)
)

// layerKeys returns the keys in PyTorch of the weights of MatMuls that the exporter renamed, as far
// as it left a trace of them, and no other tensor has them.
func (s *source) layerKeys() map[string]string {
	keys, taken := map[string]string{}, map[string]bool{}
	for _, t := range s.tensors {
		taken[t.Key] = true
	}
	offer := func(name, key string) {
		if madeUpName.MatchString(name) && keys[name] == "" && !taken[key] {
			keys[name], taken[key] = key, true
		}
	}
	for _, v := range s.message.Graph.Values {
		if found := oneSource.FindStringSubmatch(lookUp(v.Metadata, foldedFromKey)); found != nil {
			offer(v.Name, found[1])
		}
	}
	for _, n := range s.message.Graph.Nodes {
		if found := productInLayer.FindStringSubmatch(n.Name); found != nil && len(n.Inputs) == 2 {
			offer(n.Inputs[1], strings.ReplaceAll(found[1], "/", ".")+".weight")
		}
	}
	return keys
}
