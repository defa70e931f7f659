package faulty

import (
	"fmt"

	"github.com/strut/strut/grad/optim"
	saving "github.com/strut/strut/state"
)

type trainer struct {
	optimizer *optim.Optimizer
	schedule  *optim.Scheduler
}

func newSchedule(o *optim.Optimizer) (*optim.Optimizer, *optim.Scheduler) {
	return o, optim.NewScheduler(o, optim.StepLR(1, 0.5))
}

func show(s *optim.Scheduler) { fmt.Println(s) }

func unstepped(o *optim.Optimizer, decay optim.Schedule) error {
	optim.NewScheduler(o, decay)     // want `this scheduler is never stepped`
	_ = optim.NewScheduler(o, decay) // want `never stepped`

	plateau := optim.NewReduceLROnPlateau(o, 0.1, 2) // want `never stepped`
	plateau.MinRate = 1e-6
	_ = plateau
	show(optim.NewScheduler(o, decay)) // want `never stepped`

	t := trainer{o, optim.NewScheduler(o, decay)} // want `never stepped`
	kept, _ := newSchedule(o)                     // want `never stepped`
	_, stepped := newSchedule(o)
	stepped.Step()

	build := func() *optim.Scheduler { return optim.NewScheduler(o, decay) }
	build().Step()
	build() // want `never stepped`

	saved := optim.NewScheduler(o, decay) // want `never stepped`
	checkpoint := saving.Checkpoint{Parts: map[string]saving.Part{"schedule": saved, "optimizer": o}}
	checkpoint.Parts["plateau"] = plateau
	if err := t.optimizer.Step(); err != nil {
		return kept.Step()
	}
	return checkpoint.Save("run.safetensors")
}
