package profile

import (
	"runtime"
	"slices"
	"strings"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// owners finds the module that an op belongs to. A module says only when its Forward ends, by
// Observed. The ops of that call are the newest ones whose call stacks lead through it.
type owners struct {
	ofParameter map[*core.Tensor]string
	claims      map[*core.Span]claim // written under the timeline's lock
	calls       map[*core.Track][]moduleCall
}

type claim struct {
	path  string // of the innermost module
	depth int    // in the stack, of the outermost Forward that has ended so far
}

// A moduleCall is one Forward, from its first op to its last.
type moduleCall struct {
	path        string
	first, last *core.Span
}

func watchOwners(m module.Module, timeline *core.Timeline) (o *owners, stop func(), err error) {
	o = &owners{map[*core.Tensor]string{}, map[*core.Span]claim{}, map[*core.Track][]moduleCall{}}
	var stops []func() error
	stop = func() {
		for _, stop := range stops {
			_ = stop() // a module need not run
		}
	}
	if err := module.Validate(m); err != nil {
		return nil, stop, err
	}
	for key, p := range module.Parameters(m) {
		o.ofParameter[inner.Of(p.Stored())] = key[:max(0, strings.LastIndex(key, "."))]
	}
	for path, child := range module.Modules(m) {
		stopOne, err := module.Watch(child, "", func(*tensor.Tensor) {
			stack := core.CallStack()
			timeline.OnTrack(func(track *core.Track) { o.claim(track, path, upToForward(stack)) })
		})
		if err != nil {
			return nil, stop, err
		}
		stops = append(stops, stopOne)
	}
	return o, stop, nil
}

func functionAt(returnAddress uintptr) string { return runtime.FuncForPC(returnAddress - 1).Name() }

// upToForward cuts a hook's stack off after the function that called Observed.
func upToForward(stack []uintptr) []uintptr {
	for !strings.HasSuffix(functionAt(stack[len(stack)-1]), "module.(*Base).Observed") {
		stack = stack[:len(stack)-1]
	}
	return stack[:len(stack)-1]
}

func (o *owners) claim(track *core.Track, path string, stack []uintptr) {
	depth := len(stack) - 1
	callers, forward := stack[:depth], functionAt(stack[depth])
	call := moduleCall{path: path}
	for _, s := range slices.Backward(track.Spans) {
		earlier, claimed := o.claims[s]
		inside := len(s.Stack) > depth && slices.Equal(s.Stack[:depth], callers) &&
			functionAt(s.Stack[depth]) == forward
		if !inside || claimed && earlier.depth <= depth { // the latter is a loop's last turn
			break
		}
		if !claimed {
			earlier.path = o.narrowed(path, s)
		}
		o.claims[s] = claim{earlier.path, depth}
		if call.first = s; call.last == nil {
			call.last = s
		}
	}
	if call.first != nil && path != "" {
		o.calls[track] = append(o.calls[track], call)
	}
}

// narrowed returns the owner of op's parameter, if that lies within path, or else path.
func (o *owners) narrowed(path string, op *core.Span) string {
	if owner := o.ofParameter[op.Parameter]; path == "" || strings.HasPrefix(owner, path+".") {
		return owner
	}
	return path
}

func (o *owners) ownerOf(op *core.Span) string {
	if c, claimed := o.claims[op]; claimed {
		return c.path
	}
	return o.narrowed("", op)
}
