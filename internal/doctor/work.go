package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

type task string

const (
	open         task = "open"
	try          task = "try"
	listLaunches task = "list launches"
	timeProducts task = "time products"
)

// A request is a line of JSON to a worker.
type request struct {
	Task   task
	Device string

	// For try.
	Family, Trial, DType string
	IsReference          bool
}

// An answer has the field that belongs to the task, or an error.
type answer struct {
	LacksBFloat16 bool
	Results       []result
	Launched      map[string]map[string]bool
	Facts         []prim.Fact
	Err           string
}

// Work answers an Examination's requests until they end.
func Work(requests io.Reader, answers io.Writer) error {
	for in, out := json.NewDecoder(requests), json.NewEncoder(answers); ; {
		var r request
		if err := in.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		a, err := r.carryOut()
		if err != nil {
			a.Err = err.Error()
		}
		if err := out.Encode(a); err != nil {
			return err
		}
	}
}

func (r request) carryOut() (a answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	device, err := tensor.OpenDevice(r.Device)
	if err != nil {
		return a, err
	}
	gpu, isGPU := inner.Of(tensor.Factory{Device: device}.Uninitialized(0)).Backend().(prim.Diagnosable)
	a.LacksBFloat16 = isGPU && !gpu.MultipliesBFloat16()
	switch r.Task {
	case open:
	case try:
		a.Results, err = r.try(device)
	case listLaunches:
		if isGPU {
			a.Launched = gpu.Launched()
		}
	case timeProducts:
		dtypes := []tensor.DType{tensor.Float32, tensor.BFloat16}
		if a.LacksBFloat16 {
			dtypes[1] = tensor.Float16
		}
		a.Facts, err = timings(device, dtypes)
	default:
		err = fmt.Errorf("there is no task %q", r.Task)
	}
	return a, err
}

func (r request) try(device tensor.Device) ([]result, error) {
	chosen, err := choose([]string{r.Family})
	if err != nil {
		return nil, err
	}
	for t, dtype := range chosen[0].checks() {
		if t.name == r.Trial && dtype.String() == r.DType {
			return t.results(newSource(device, dtype, r.IsReference))
		}
	}
	return nil, fmt.Errorf("there is no trial %q in %s", r.Trial, r.DType)
}
