package faulty

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
)

func (l *Leaf) init() *Leaf {
	checked(&Leaf{})
	return l
}

func (l *Leaf) tryInit() (*Leaf, error) { return l.init(), nil }

func checked[M module.Module](m M) M { return module.Register(m) }

func configured(_ int, l *Leaf) *Leaf { return l.init() }

func chained() *Leaf { return (&Leaf{}).init() } // want `a new Leaf is returned without module.Register`

func chainedTwice() *Leaf { return configured(1, new(Leaf).init()) } // want `without module.Register`

func chainedWithError() (*Leaf, error) { return (&Leaf{}).tryInit() } // want `without module.Register`

func chainedAndKept() (*Leaf, error) {
	l, err := (&Leaf{}).tryInit()
	if err != nil {
		return nil, err
	}
	return l, nil // want `without module.Register`
}

func emptyAndFine() (*Leaf, error) { return &Leaf{}, nil } // want `without module.Register`

func newOfValue() *Leaf { return new(Leaf{W: nil}) } // want `without module.Register`

func asserted() *Leaf { return any(&Leaf{}).(*Leaf) } // want `without module.Register`

func oneOfTwo(small bool) (m module.Module) {
	if m = checked(&Leaf{}); small {
		m = &nnlayers.Identity{}
	}
	return m // want `a new .*Identity is returned`
}

func halfUsedWhole() *Leaf { return &Leaf{} } // want `without module.Register`

func usesHalf() (a, b *Leaf) { return module.Register(halfUsedWhole()), halfUsedWhole() }

type pointerTo[M any] interface {
	*M
	module.Module
}

func generic[M any, PM pointerTo[M]]() PM { return PM(new(M)) } // want `a new M is returned without module.Register`

func genericDeclared[M any, PM interface {
	*M
	module.Module
	Init()
}]() *M {
	var m M
	PM(&m).Init()
	return &m // want `a new M is returned`
}
