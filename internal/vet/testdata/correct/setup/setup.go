// Package setup registers modules for another package.
package setup

import "github.com/strut/strut/module"

func Finish[M module.Module](name string, m M) M { return module.Register(m) }
