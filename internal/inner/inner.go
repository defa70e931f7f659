// Package inner converts between the tensor that users see and the one in package core.
package inner

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// Of returns t with the methods of package core. It is the same pointer, so nil stays nil.
func Of(t *tensor.Tensor) *core.Tensor { return (*core.Tensor)(t) }

// Public is the reverse of [Of].
func Public(t *core.Tensor) *tensor.Tensor { return (*tensor.Tensor)(t) }

// Unmarked returns t without its history and marks, so that no copy of it belongs to
// a graph or a scope.
func Unmarked(t *tensor.Tensor) *tensor.Tensor { return Public(Of(t).Detached(nil)) }
