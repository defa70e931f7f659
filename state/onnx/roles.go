package onnx

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// A role is what a stored tensor is to the module. ONNX does not say, so it is worked out from
// what the exporter left.
type role uint8

const (
	constantRole role = iota // it has no key, and may be folded
	bufferRole
	parameterRole
)

// largestSetting is the most elements that a shape, a list of axes or the like may have.
const largestSetting = 16

// madeUpName is one that a tool gave, and not the model's author.
var madeUpName = regexp.MustCompile(`^/|^(val_)?\d+$|::|^const_|(^|[/_])Const(ant)?([_:]|$)`)

// bufferName is one that well-known layers give to what they do not learn.
var bufferName = regexp.MustCompile(`(running|moving)_(mean|var)|inv_freq|(^|\.)pe$`)

// evidence is what a file tells of its tensors' roles.
type evidence struct {
	declared map[string]role
	// hasSignature says that declared has every name that the author gave, and complete that all
	// those parameters are in the file as they were.
	hasSignature, complete bool
	// folded says of a tensor that the exporter computed whether a parameter went into it.
	folded            map[string]bool
	fromPyTorch       bool
	weightsAreInNodes bool // no initializer could be one
	fixed, statistics map[*onnxpb.Tensor]bool
	operands          map[*onnxpb.Tensor]bool // of products and recurrent layers
}

func gatherEvidence(file *source, stored []*engine.Stored) *evidence {
	e := &evidence{
		declared: map[string]role{}, folded: map[string]bool{},
		fromPyTorch: file.message.Producer == "pytorch", weightsAreInNodes: true,
		fixed: map[*onnxpb.Tensor]bool{}, statistics: map[*onnxpb.Tensor]bool{},
		operands: map[*onnxpb.Tensor]bool{},
	}
	for _, s := range stored {
		e.fixed[s.Value.Initializer] = e.fixed[s.Value.Initializer] || s.Fixed
	}
	present := map[string]bool{}
	for _, t := range file.tensors {
		dtype, _ := t.DType.Strut()
		present[t.Key] = true
		if !t.InNode && dtype.IsFloat() && len(t.Dims) > 0 && !e.fixed[t.Tensor] {
			e.weightsAreInNodes = false
		}
	}
	e.readDeclarations(file.message, present)
	for _, g := range file.graph.Graphs() {
		for _, n := range g.Nodes {
			e.noteUses(n)
		}
	}
	e.noteNormalizing(file.graph)
	return e
}

func (e *evidence) readDeclarations(model *onnxpb.Model, present map[string]bool) {
	signature := lookUp(model.Graph.Metadata, signatureKey)
	listed := lookUp(model.Metadata, onnxpb.ParametersKey)
	isList := func(entry *onnxpb.Entry) bool { return entry.Key == onnxpb.ParametersKey }
	e.hasSignature = signature != "" || slices.ContainsFunc(model.Metadata, isList)
	e.complete = e.hasSignature
	for _, name := range strings.Split(listed, "\n") {
		e.declared[name] = parameterRole
	}
	for _, line := range signatureLine.FindAllStringSubmatch(signature, -1) {
		if kind, key := line[2], line[3]; kind == "PARAMETER" {
			e.declared[key], e.complete = parameterRole, e.complete && present[key]
		} else {
			e.declared[key] = bufferRole
		}
	}
	isLearned := func(name string) bool { return e.declared[name] == parameterRole }
	for _, v := range model.Graph.Values {
		if sources := lookUp(v.Metadata, foldedFromKey); sources != "" && e.hasSignature {
			e.folded[v.Name] = slices.ContainsFunc(strings.Split(sources, "'"), isLearned)
		}
	}
}

func (e *evidence) noteUses(n *ir.Node) {
	for i, v := range n.Inputs {
		switch {
		case v == nil || v.Initializer == nil:
		case n.Op == "BatchNormalization" && i >= 3:
			e.statistics[v.Initializer] = true
		case n.Op == "LSTM" || n.Op == "GRU" || n.Op == "RNN":
			e.operands[v.Initializer] = i <= 3 // the later ones are the first state
		case n.Op == "Conv" || n.Op == "ConvTranspose" || n.Op == "Gemm":
			e.operands[v.Initializer] = true
		}
	}
}

// noteNormalizing finds the mean and the deviation in (input - mean) / deviation.
func (e *evidence) noteNormalizing(g *ir.Graph) {
	isInput := map[*ir.Value]bool{}
	for _, v := range g.Inputs {
		isInput[v] = true
	}
	for _, n := range g.Nodes {
		scales := (n.Op == "Sub" || n.Op == "Div") && len(n.Inputs) == 2 && len(n.Outputs) == 1
		if scales && isInput[n.Inputs[0]] && n.Inputs[1] != nil && n.Inputs[1].Initializer != nil {
			isInput[n.Outputs[0]] = true
			if by := n.Inputs[1]; len(by.Initializer.Dims) > 0 {
				e.statistics[by.Initializer] = true
			}
		}
	}
}

func (e *evidence) roleOf(t onnxpb.Keyed, elements *tensor.Tensor) role {
	declared, isDeclared := e.declared[t.Key]
	isFloat, isSmall := elements.DType().IsFloat(), elements.Numel() <= largestSetting
	switch {
	case isDeclared && isFloat:
		return declared
	case e.statistics[t.Tensor] || bufferName.MatchString(t.Key):
		return bufferRole
	case isFloat && !e.fixed[t.Tensor] && e.looksLearned(t, elements):
		return parameterRole
	case t.InNode || elements.Numel() <= 1 || isSmall && (!isFloat || e.fixed[t.Tensor]):
		return constantRole
	}
	return bufferRole
}

func (e *evidence) looksLearned(t onnxpb.Keyed, elements *tensor.Tensor) bool {
	isMadeUp := t.InNode || e.hasSignature || madeUpName.MatchString(t.Key)
	switch learned, isFolded := e.folded[t.Key]; {
	case isFolded:
		return learned
	case e.complete || t.InNode && !e.weightsAreInNodes || elements.Numel() == 0:
		return false
	case e.operands[t.Tensor]:
		return true
	case elements.Rank() == 0:
		return e.fromPyTorch && !isMadeUp
	}
	if low, high := elements.Amin().Item(), elements.Amax().Item(); low == high {
		// The ones or zeros of a norm that learns nothing have no name. The older exporter calls
		// what it computed from the model's state "onnx::".
		return !isMadeUp || !t.InNode && strings.HasPrefix(t.Key, "onnx::")
	}
	return !isMask(elements, isMadeUp || elements.Rank() > 1)
}

// isMask reports whether t has a huge value or, if twoValuesCount, only zero and one other.
func isMask(t *tensor.Tensor, twoValuesCount bool) bool {
	low, high := t.Amin().Item(), t.Amax().Item()
	if low < -1e30 || high > 1e30 {
		return true
	}
	return twoValuesCount && (low == 0 || high == 0) &&
		t.NeScalar(low).LogicalAnd(t.NeScalar(high)).Any().Item() == 0
}

// assignRoles returns the role of each tensor that the graph reads.
func assignRoles(
	file *source, stored []*engine.Stored, chosen map[string]role,
) (map[*onnxpb.Tensor]role, error) {
	e, read := gatherEvidence(file, stored), map[*onnxpb.Tensor]*tensor.Tensor{}
	for _, s := range stored {
		read[s.Value.Initializer] = s.Value.Stored
	}
	roles, found := map[*onnxpb.Tensor]role{}, map[string]bool{}
	for _, t := range file.tensors {
		elements := read[t.Tensor]
		wanted, isChosen := chosen[t.Key]
		switch {
		case elements == nil:
		case !isChosen:
			roles[t.Tensor] = e.roleOf(t, elements)
		case wanted == parameterRole && !elements.DType().IsFloat():
			return nil, fmt.Errorf("%q is %v, and a parameter must be floating-point",
				t.Key, elements.DType())
		default:
			roles[t.Tensor], found[t.Key] = wanted, true
		}
	}
	for key := range chosen {
		if !found[key] {
			return nil, fmt.Errorf("an option names %q, and the graph reads no such tensor", key)
		}
	}
	return roles, nil
}
