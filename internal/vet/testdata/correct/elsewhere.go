package correct

import (
	"github.com/strut/strut/internal/vet/testdata/correct/setup"
	"github.com/strut/strut/module"
)

func registeredInAnotherPackage() *Holder[int] {
	h := &Holder[int]{}
	setup.Finish("holder", h)
	return h
}

func registeredThroughAVariable() *Holder[int] {
	h, register := &Holder[int]{}, module.Register[*Holder[int]]
	register(h)
	return h
}
