// Package doctor describes the machine, and checks each family of kernels on a device.
//
// The kernels run in a worker process. A second worker computes the reference: on the CPU, in plain
// Go and in float64. Processes are what it takes, since the SIMD path is chosen at a program's
// start, a fault on a GPU spoils its context for good, and a wrong instruction ends the program.
// After any such failure a new worker takes the next family.
package doctor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strut/strut/tensor"
)

// An Examination is one run of the doctor.
type Examination struct {
	Version  string   // of the program
	Device   string   // a name for tensor.OpenDevice
	Families []string // none means all
	Worker   []string // a command line that calls Work
	Print    func(line string)
}

// Run prints its findings as it goes, and fails if any is bad.
func (e Examination) Run() error {
	chosen, err := choose(e.Families)
	if err != nil {
		return err
	}
	e.printFacts(describe(e.Version, e.Device))

	v := visit{
		Examination: e,
		subject:     &worker{command: e.Worker},
		reference: &worker{
			command: e.Worker, env: []string{"STRUT_SIMD=go", "CUDA_VISIBLE_DEVICES="},
		},
	}
	defer v.subject.stop()
	defer v.reference.stop()
	opened, err := v.subject.ask(request{Task: open, Device: e.Device})
	if err != nil {
		return fmt.Errorf("nothing was checked: %w", err)
	}
	v.lacksBFloat16 = opened.LacksBFloat16

	e.Print("")
	e.Print(fmt.Sprintf("Checking %s against the CPU's plain Go in float64", e.Device))
	if v.lacksBFloat16 {
		e.Print("This GPU has no bfloat16 products, so the checks that need them are left out")
	}
	var failed []string
	for _, f := range chosen {
		if !v.check(f) {
			failed = append(failed, f.name)
		}
	}
	e.Print("")
	if len(failed) > 0 {
		return fmt.Errorf("%s failed in %d of %d families: %s",
			e.Device, len(failed), len(chosen), strings.Join(failed, ", "))
	}
	if len(e.Families) == 0 {
		if err := v.printLaunches(); err != nil {
			return err
		}
	}
	timed, err := v.subject.ask(request{Task: timeProducts, Device: e.Device})
	if err != nil {
		return fmt.Errorf("timing a product: %w", err)
	}
	e.printFacts(timed.Facts)
	e.Print("")
	e.Print(e.Device + " passed every check")
	return nil
}

// A visit is an examination under way.
type visit struct {
	Examination
	subject, reference *worker
	lacksBFloat16      bool
}

// mostShown is how many of a family's differences are spelt out.
const mostShown = 4

// check prints a family's verdict. It goes on after a difference, and gives up after an error.
func (v visit) check(f family) (passed bool) {
	var (
		began       = time.Now()
		count       int
		largest     float64
		differences []string
		failure     error
	)
	for t, dtype := range f.checks() {
		if v.lacksBFloat16 && f.multiplies && dtype == tensor.BFloat16 {
			continue
		}
		r := request{Task: try, Family: f.name, Trial: t.name, DType: dtype.String()}
		got, want, err := v.askBoth(r)
		if err != nil {
			failure = fmt.Errorf("%s in %v: %w", t.name, dtype, err)
			break
		}
		share, err := compare(got, want, tolerances[dtype])
		if count, largest = count+1, max(largest, share); err != nil {
			differences = append(differences, fmt.Sprintf("%s in %v: %v", t.name, dtype, err))
		}
	}

	verdict := fmt.Sprintf("ok      %3d checks, within %2.0f%% of the tolerance, %.1f s",
		count, 100*largest, time.Since(began).Seconds())
	details := differences[:min(len(differences), mostShown)]
	if failure != nil {
		verdict = fmt.Sprintf("FAILED  after %d checks", count)
		details = append(details, failure.Error())
	} else if len(differences) > 0 {
		verdict = fmt.Sprintf("DIFFERS in %d of %d checks", len(differences), count)
	}
	v.printFact(f.name, strings.Join(slices.Concat([]string{verdict}, details), "\n"))
	return len(details) == 0
}

// askBoth has the two workers compute at the same time.
func (v visit) askBoth(r request) (got, want []result, err error) {
	var (
		reference    answer
		referenceErr error
		done         = make(chan struct{})
	)
	go func(r request) {
		defer close(done)
		r.Device, r.IsReference = "cpu", true
		if reference, referenceErr = v.reference.ask(r); referenceErr != nil {
			referenceErr = fmt.Errorf("the reference failed: %w", referenceErr)
		}
	}(r)
	r.Device = v.Device
	subject, err := v.subject.ask(r)
	<-done
	return subject.Results, reference.Results, errors.Join(err, referenceErr)
}

// printLaunches says how much of a GPU's code the checks reached.
func (v visit) printLaunches() error {
	census, err := v.subject.ask(request{Task: listLaunches, Device: v.Device})
	if err != nil || census.Launched == nil {
		return err
	}
	var (
		launched, all int
		idle          []string
	)
	for _, module := range slices.Sorted(maps.Keys(census.Launched)) {
		before := launched
		for _, ran := range census.Launched[module] {
			if all++; ran {
				launched++
			}
		}
		if launched == before {
			idle = append(idle, module+".cu")
		}
	}
	reach := "from every module"
	if len(idle) > 0 {
		reach = "none from " + strings.Join(idle, ", ")
	}
	v.printFact("Kernels run", fmt.Sprintf("%d of %d, %s", launched, all, reach))
	return nil
}
