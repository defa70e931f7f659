package correct

import (
	"errors"

	"github.com/strut/strut/module"
)

func (p *part) init() *part { return p }

func (p *part) done() *part { return checked(p.init()) }

func (p *part) sized() (*part, int) { return p, 1 }

func (p *part) deeper(levels int) *part {
	if levels > 0 {
		return p.deeper(levels - 1)
	}
	return module.Register(p)
}

func checked[M module.Module](m M) M {
	if err := module.Validate(m); err != nil {
		panic(err)
	}
	return m
}

func RegisteredOutside() *part { return module.Register((&part{}).init()) }

func RegisteredInside() *part { return (&part{}).done() }

func RegisteredInTheMiddle() *part { return new(part).done().init() }

func RegisteredByRecursion() *part { return new(part).deeper(2) }

func RegisteredByMethodExpression() *part { return (*part).done(&part{}) }

func RegisteredAfterTheChain() *part {
	p := (&part{}).init()
	module.Register(p.init())
	return p
}

func RegisteredByALiteral() *part {
	p, finish := &part{}, func(p *part) { module.Register(p) }
	finish(p)
	return p
}

func OnlyTheSize() int {
	_, size := (&part{}).sized()
	return size
}

func firstHalf() *part { return &part{} }

func Whole() *part { return module.Register(firstHalf()) }

func WholeInSteps() *part {
	p := firstHalf()
	return p.done()
}

func EmptyWithError() (*part, error) { return &part{}, errors.New("no") }

func ShallowCopy(p *part) *part { return new(*p) }

type pointerTo[M any] interface {
	*M
	module.Module
}

func Generic[M any, PM pointerTo[M]]() PM { return module.Register(PM(new(M))) }

func GenericInSteps[M any, PM pointerTo[M]]() *M {
	m := new(M)
	module.Register(PM(m))
	return m
}

func GenericOfAnything[T any, M module.Module](M) *T { return new(T) }

func GenericNil[M module.Module]() M { return *new(M) }
