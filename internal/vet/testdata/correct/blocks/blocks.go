// Package blocks stands for a user's other package, whose bodies the analyzer cannot read.
package blocks

import nn "github.com/strut/strut/nnlayers"

var shared = MLP(1)

func MLP(width int) nn.Layer { return nn.NewLinear(width, width) }

func Shared() nn.Layer { return shared }

func Chain(layers ...nn.Layer) *nn.Sequential { return nn.NewSequential(layers...) }

type Config struct{ Width int }

func (c Config) Build() nn.Layer { return MLP(c.Width) }
