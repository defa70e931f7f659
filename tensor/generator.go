package tensor

import (
	wire "encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/internal/ranks"
)

// A Generator is a stream of random numbers. It is counter-based, so its values
// do not depend on the device or the number of threads. It is safe for
// concurrent use, and the zero value is the stream of seed 0.
type Generator struct{ stream core.Stream }

var defaultGenerator = NewGenerator(rand.Uint64())

// NewGenerator returns the stream of seed.
func NewGenerator(seed uint64) *Generator { return generatorAt(seed, 0) }

func generatorAt(key, block uint64) *Generator {
	return &Generator{core.NewStream(core.Position{Key: key, Block: block})}
}

// DefaultGenerator returns the generator behind initializers and calls such as
// [Randn]. It differs from run to run until [Seed] is called.
func DefaultGenerator() *Generator { return defaultGenerator }

// Seed restarts the default generator. Call it before building a model.
func Seed(seed uint64) { defaultGenerator.set(seed, 0) }

// NewStream splits a generator off the default one, as each stochastic layer
// does when it is built.
func NewStream() *Generator { return defaultGenerator.Split() }

// Split advances g and returns a stream that is independent of it.
func (g *Generator) Split() *Generator { return NewGenerator(g.Uint64()) }

// Fork returns a stream that is independent of g and of its other forks. Unlike
// Split, it does not change the values that g will give.
func (g *Generator) Fork() *Generator {
	at := g.stream.Move(nil, func(at *core.Position) { at.Forks++ })
	return NewGenerator(mix(mix(mix(at.Key)+at.Block) + at.Forks + 1))
}

// Uint64 advances g and returns 64 random bits, which makes g a source for
// math/rand/v2.
func (g *Generator) Uint64() uint64 {
	key, block := g.advance(nil, 1)
	return mix(mix(key) + block)
}

// mix is the output function of SplitMix64.
func mix(z uint64) uint64 {
	z = (z + 1) * 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Clone returns a generator that will give the same values as g.
func (g *Generator) Clone() *Generator {
	return generatorAt(g.advance(nil, 0))
}

// MarshalBinary returns g's position: its key and counter, little-endian.
func (g *Generator) MarshalBinary() ([]byte, error) {
	key, block := g.advance(nil, 0)
	return wire.LittleEndian.AppendUint64(wire.LittleEndian.AppendUint64(nil, key), block), nil
}

// UnmarshalBinary moves g to a position from MarshalBinary.
func (g *Generator) UnmarshalBinary(data []byte) error {
	if len(data) != 16 {
		return fmt.Errorf("a generator's state has 16 bytes, not %d", len(data))
	}
	g.set(wire.LittleEndian.Uint64(data), wire.LittleEndian.Uint64(data[8:]))
	return nil
}

func (g *Generator) set(key, block uint64) {
	g.stream.Move(nil, func(at *core.Position) {
		if g == defaultGenerator && key != at.Key { // going back within one stream stays exact
			key ^= ranks.Salt.Load()
		}
		*at = core.Position{Key: key, Block: block}
	})
}

func (g *Generator) advance(mode *core.Mode, blocks uint64) (key, first uint64) {
	at := g.stream.Move(mode, func(at *core.Position) { at.Block += blocks })
	return at.Key, at.Block
}

// draw returns a tensor of random values; see prim.Distribution for a and b.
func (f Factory) draw(distribution prim.Distribution, a, b float64, shape []int) *Tensor {
	if distribution != prim.Bits {
		f.needFloat()
	}
	t := f.empty(shape...)
	return t.drawn(f.reserve(distribution, a, b, t.Numel()))
}

// drawn fills the new tensor t.
func (t *Tensor) drawn(draw prim.Draw) *Tensor {
	t.backend().Random(t.operand(), draw)
	return t.finishWith("Random", attributes{
		ints("distribution", int(draw.Distribution)), numbers("parameters", draw.A, draw.B),
	})
}

// reserve takes count values from f's generator, for a kernel to compute.
func (f Factory) reserve(distribution prim.Distribution, a, b float64, count int) prim.Draw {
	g := f.Generator
	if g == nil {
		g = defaultGenerator
	}
	key, block := g.advance(f.mode, prim.BlocksFor(count))
	return prim.Draw{Distribution: distribution, Key: key, Block: block, A: a, B: b}
}
