package dist

import "github.com/strut/strut/tensor"

// handOn sends t, which may be nil, to another rank, and returns what some rank sent to this one,
// if any, and whether that needed a gradient there. It arrives on the CPU without a history, unless
// it comes from this rank itself. At most one rank sends to each. It is collective.
func (w *World) handOn(
	t *tensor.Tensor, to int, failure error,
) (got *tensor.Tensor, needsGrad bool, err error) {
	var data, notice []byte
	switch {
	case t == nil || failure != nil:
	case to == w.Rank():
		got, needsGrad = t, t.RequiresGrad()
	default:
		data, failure = encode(t)
		notice = appendFloats(nil, float64(to), float64(len(data)))
		if t.RequiresGrad() {
			notice = append(notice, 1)
		}
	}
	notices, err := w.exchange("a stage of a pipeline", notice, failure)
	if err != nil {
		return nil, false, err
	}
	// All ranks take the messages in one order, so none waits for ever. With even senders first,
	// a chain of any length takes two rounds.
	var received []byte
	for parity := range 2 {
		for from := parity; from < len(notices); from += 2 {
			if len(notices[from]) == 0 {
				continue
			}
			if numbers, flag := cutFloats(notices[from], 2); from == w.Rank() {
				w.comm.Send(to, data)
			} else if int(numbers[0]) == w.Rank() {
				received, needsGrad = make([]byte, int(numbers[1])), len(flag) > 0
				w.comm.Receive(from, received)
			}
		}
	}
	if received != nil {
		if got, err = decode(received, tensor.CPU); err != nil {
			w.lose(err)
		}
	}
	return got, needsGrad, err
}
