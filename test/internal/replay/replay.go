// Package replay runs reference cases: small programs with the results that
// PyTorch gave. It uses only Strut's public API. test/reference/README.md has the
// format, and ops/ beside it defines each op that is bound here.
package replay

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"runtime/debug"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A Case is one recorded program.
type Case struct {
	Name  string
	Steps []step
}

type step struct {
	Op        string
	Args      map[string]any
	Out       []string
	Refuses   *string
	MayRefuse *string `json:"may_refuse"`

	// For the ops "tensor" and "check".
	literal
	Input        string
	RequiresGrad *bool `json:"requires_grad"`
	Rtol, Atol   float64
}

// Read returns the cases in a gzipped file. One without any is an error.
func Read(folder fs.FS, name string) (cases []Case, err error) {
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for lines := json.NewDecoder(text); ; {
		lines.UseNumber()
		var c Case
		switch err := lines.Decode(&c); {
		case errors.Is(err, io.EOF) && len(cases) > 0:
			return cases, nil
		case err != nil:
			return cases, fmt.Errorf("%s: case %d: %w", name, len(cases)+1, err)
		}
		cases = append(cases, c)
	}
}

// A binding runs one op. Its result is nil, a tensor, a slice of them, or an
// object such as a layer.
type binding func(a *arguments) any

var bindings = func() map[string]binding {
	all := map[string]binding{}
	for _, family := range []map[string]binding{
		elementwiseOps, inPlaceOps, reductionOps, viewOps, indexingOps, algebraOps,
		networkOps, imageOps, embeddingOps, lossOps, autogradOps, layerOps, optimizerOps,
		complexOps, fourierOps, linalgOps,
		distributionOps,
		factoryOps,
		selectingOps, rankingOps,
	} {
		maps.Copy(all, family)
	}
	return all
}()

// A program is a case under way.
type program struct {
	device     tensor.Device
	values     map[string]any
	parameters map[*tensor.Tensor]*grad.Parameter // by the tensor that each stores
}

// Run replays c on device and returns the first way in which Strut differs. Where PyTorch
// finds a saved tensor changed, Strut may too: the case then ends early and passes by refusing.
func (c Case) Run(device tensor.Device) (byRefusing bool, err error) {
	if len(c.Steps) == 0 {
		return false, errors.New("the case has no steps")
	}
	p := &program{device: device, values: map[string]any{}, parameters: map[*tensor.Tensor]*grad.Parameter{}}
	for i, s := range c.Steps {
		err := p.attempt(s)
		var refused refusal
		switch {
		case s.Refuses != nil && err == nil:
			err = fmt.Errorf("was accepted, but must be refused: %s", *s.Refuses)
		case s.Refuses != nil && errors.As(err, &refused):
			continue
		case s.MayRefuse != nil && errors.Is(err, grad.ErrChanged):
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("step %d, %s %v: %w", i, s.Op, s.Args, err)
		}
	}
	return false, device.Synchronize()
}

// A refusal is one of Strut's own errors.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// malformed is what the runner panics with when it cannot follow a case. That is
// never a refusal.
type malformed struct{ error }

func giveUp(format string, args ...any) { panic(malformed{fmt.Errorf(format, args...)}) }

// try passes on an error that Strut returned as if it had panicked with it.
func try(err error) {
	if err != nil {
		panic(err)
	}
}

func (p *program) attempt(s step) (err error) {
	defer func() {
		var own *tensor.Error
		switch thrown := recover().(type) {
		case nil:
		case malformed:
			err = thrown
		case error:
			if err = (refusal{thrown}); !errors.As(thrown, &own) {
				err = fmt.Errorf("not one of Strut's errors: %w\n%s", thrown, debug.Stack())
			}
		default:
			err = fmt.Errorf("panic: %v\n%s", thrown, debug.Stack())
		}
	}()
	if s.Refuses == nil {
		return p.execute(s)
	}
	// An asynchronous device reports a bad index only when it is waited for.
	if err := p.device.Synchronize(); err != nil {
		return err
	}
	if err := p.execute(s); err != nil {
		return err
	}
	if err := p.device.Synchronize(); err != nil {
		return refusal{err}
	}
	return nil
}

func (p *program) execute(s step) error {
	var results []any
	switch bound := bindings[s.Op]; {
	case s.Op == "check":
		return s.check(value[*tensor.Tensor](p, s.Input))
	case s.Op == "tensor":
		t := s.literal.tensor().ToDevice(p.device)
		if s.RequiresGrad != nil && *s.RequiresGrad {
			t.RequireGrad()
		}
		results = []any{t}
	case bound == nil:
		return errors.New("unknown op")
	default:
		a := p.arguments(s.Args)
		results = listed(bound(a))
		if unread := a.unread(); len(unread) > 0 {
			return fmt.Errorf("the binding ignores %v", unread)
		}
	}
	if s.Refuses == nil && len(results) != len(s.Out) {
		return fmt.Errorf("gave %d results, want %d", len(results), len(s.Out))
	}
	for i, name := range s.Out {
		p.values[name] = results[i]
	}
	return nil
}

func listed(result any) (results []any) {
	switch result := result.(type) {
	case nil:
	case []*tensor.Tensor:
		for _, t := range result {
			results = append(results, t)
		}
	default:
		results = []any{result}
	}
	return results
}

// value returns the earlier result that ref names.
func value[T any](p *program, ref any) T {
	v, ok := p.values[as[string](ref)].(T)
	if !ok {
		giveUp("%v names no %T", ref, v)
	}
	return v
}

func tensors(list ...*tensor.Tensor) []*tensor.Tensor { return list }
