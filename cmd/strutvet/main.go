// Strutvet reports mistakes in Strut models that the compiler cannot see: bad
// nn tags, untagged tensor fields, constructors that skip module.Register,
// layers built in Forward or captured by a stored closure, schedulers that are
// never stepped, and ops whose result is dropped.
//
// Usage:
//
//	strutvet [-fix] [-diff] ./...
//	go vet -vettool=$(which strutvet) ./...
//
// It exits non-zero on a finding. The checks are listed in docs/strutvet.md.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/strut/strut/internal/vet"
)

func main() { singlechecker.Main(vet.Analyzer) }
