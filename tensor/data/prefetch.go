package data

import (
	"errors"
	"iter"
	"sync"
	"sync/atomic"
)

// A job is one batch, which a worker makes for the loop.
type job[B any] struct {
	n      int
	done   chan struct{}
	batch  B
	err    error
	thrown any
}

func (j *job[B]) run(gather func(n int) (B, error)) {
	defer close(j.done)
	defer func() { j.thrown = recover() }()
	j.err = errors.New("data: Batch ended its goroutine") // unless gather returns
	j.batch, j.err = gather(j.n)
}

// prefetched yields the batches from first up to end in order, while workers make up to ahead
// of the next ones. The workers have ended when the loop has, and a panic becomes the loop's.
func prefetched[B any](
	first, end, workers, ahead int, gather func(n int) (B, error),
) iter.Seq2[B, error] {
	return func(yield func(B, error) bool) {
		todo, inOrder := make(chan *job[B], ahead+1), make(chan *job[B], ahead+1)
		var stopped atomic.Bool
		var working sync.WaitGroup
		for range workers {
			working.Go(func() {
				for j := range todo {
					if !stopped.Load() {
						j.run(gather)
					}
				}
			})
		}
		defer func() {
			stopped.Store(true)
			close(todo)
			working.Wait()
		}()
		for n, queued := first, first; n < end; n++ {
			for ; queued < min(n+1+ahead, end); queued++ {
				j := &job[B]{n: queued, done: make(chan struct{})}
				todo <- j
				inOrder <- j
			}
			j := <-inOrder
			if <-j.done; j.thrown != nil {
				panic(j.thrown)
			}
			if !yield(j.batch, j.err) {
				return
			}
		}
	}
}
