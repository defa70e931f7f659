package core

// TraceMark is an ObserverMark for an export. see also learns where each op was called, and is
// shown summaries.
func TraceMark(see func(Call, *Site)) *Mark {
	mark := ObserverMark(func(call Call) { see(call, here()) })
	mark.traces = true
	return mark
}

// Traced reports whether an export follows the ops under m.
func (m *Mode) Traced() bool { return m.tracer() != nil }

func (m *Mode) tracer() *Mark {
	mark := m.inForce(observerMark)
	for mark != nil && (!mark.traces || mark.expired.Load()) {
		mark = mark.outer
	}
	return mark
}

// Summarize tells an export that the ops which gave out amount to one op of inputs. That op holds
// for any size, where the ops inside it may loop over a dimension or tabulate it.
func Summarize(op string, attributes []Attribute, out *Tensor, inputs ...*Tensor) {
	if mark := out.mode.tracer(); mark != nil {
		call := newCall(op, attributes, inputs, []*Tensor{out})
		call.Summary = true
		mark.observer(call)
	}
}

// Composed is the attributes of an op that only gives a derivative to what other ops computed.
var Composed = []Attribute{{Name: "composed"}}
