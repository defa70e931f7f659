// Command servebench measures the memory that embedding takes beside the weights, with a model
// of MiniLM's size. peer.py does the same in transformers. It needs Linux.
package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/alecthomas/kong"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/test/internal/resident"
)

const vocab, sentences, tokens = 30522, 32, 256

type command struct {
	Goroutines int `default:"1" help:"Requests at once. With several, each has a random smaller shape."`
	Rounds     int `default:"5" help:"Requests in each goroutine."`
}

func main() {
	parsed := kong.Parse(&command{})
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run() error {
	model := bert.New(bert.Config{Vocab: vocab, Context: 512, Width: 384, Hidden: 1536, Layers: 6, Heads: 12})
	module.Eval(model)
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil { // resets the peak
		return err
	}
	before := resident.Peak() / 1e6
	random := rand.New(rand.NewPCG(1, 1))
	for round := range c.Rounds {
		began := time.Now()
		var requests sync.WaitGroup
		for range c.Goroutines {
			ids := tensor.RandInt(vocab, sentences, tokens)
			if c.Goroutines > 1 {
				ids = tensor.RandInt(vocab, 1+random.IntN(sentences), 1+random.IntN(tokens))
			}
			requests.Go(func() { embed(model, ids) })
		}
		requests.Wait()
		peak := resident.Peak() / 1e6
		fmt.Printf("round %d: %.3f s, peak %d MB above the model's %d\n", round+1, time.Since(began).Seconds(), peak-before, before)
	}
	return nil
}

func embed(model *bert.Model, ids *tensor.Tensor) {
	mask := ids.OnesLike()
	_ = grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
		return bert.MeanPool(model.Forward(ids, mask, nil), mask).Normalize(1)
	}, ids)
}
