package main

import (
	"fmt"
	"os"

	"github.com/strut/strut/internal/doctor"
)

type doctorCommand struct {
	Families []string `arg:"" optional:"" help:"The families of kernels to check; by default all."`
	Device   string   `default:"cpu" help:"cpu, cuda or cuda:N."`
	Worker   bool     `hidden:""`
}

// Run fails if a kernel gives another result than the reference, or none.
func (cmd *doctorCommand) Run(c console) error {
	if cmd.Worker {
		return doctor.Work(c.in, c.out)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return doctor.Examination{
		Version: version(), Device: cmd.Device, Families: cmd.Families,
		Worker: []string{self, "doctor", "--worker"},
		Print:  func(line string) { fmt.Fprintln(c.out, printable(line)) },
	}.Run()
}
