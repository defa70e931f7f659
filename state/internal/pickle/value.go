// Package pickle decodes Python's pickle format, protocols 2 to 5, into plain data. It has no table of classes and
// no callbacks: where Python would import or call something, the result only records what was asked for.
package pickle

// Value is nil (None), or a bool, int64, float64, string, Tuple, Global, Opaque, *Dropped, *Object or *Persistent.
// Python 2's strings and short bytes objects are strings too. Values can form cycles through an *Object.
type Value any

// Tuple is a Python tuple.
type Tuple []Value

// Global is the dotted name of a class or function.
type Global string

// Opaque stands for a value that was passed over: an integer beyond 64 bits, or a very long string.
type Opaque struct{}

// Dropped stands in a long list or dict for a run of members that lead to no *Persistent.
type Dropped struct {
	Count int
}

// Persistent is a reference to something outside the pickle.
type Persistent struct {
	ID Value
}

// Object is a list, a dict, a set, or the record of a call that was never made.
// Past their first members, Items and Entries have only those that lead to a *Persistent.
type Object struct {
	Call    *Call   // nil for a built-in container
	Items   []Value // what was appended
	Entries []Entry // what was assigned, in order

	stores, shared bool // a *Persistent is inside; the pickle names it more than once
}

// Call holds what a pickle asked to call, and the state that it gave the result.
type Call struct {
	Func  Value
	Args  Tuple
	State Value
	New   bool // Func is a class and Args are for its __new__, as a named tuple's fields are
}

// Entry is one item of a dict.
type Entry struct {
	Key, Value Value
	Stores     bool // a *Persistent is inside Value
}

// Class returns the name of what o's pickle asked to call, or "" if there is none.
func (o *Object) Class() Global {
	if o.Call == nil {
		return ""
	}
	name, _ := o.Call.Func.(Global)
	return name
}
