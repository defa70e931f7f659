// Package mpi finds the MPI that started this process, loads it without cgo, and binds
// the few calls that training needs.
package mpi

import (
	"fmt"
	"os"
	"strconv"
)

// A family is the MPI libraries that share a binary interface.
type family string

const (
	anyFamily family = ""
	mpich     family = "MPICH"
	openMPI   family = "Open MPI"
)

// A Launch is what the launcher's environment says about the job.
type Launch struct {
	// Size is the number of ranks: 1 if there is no launcher, 0 if it does not say.
	Size   int
	family family
}

// Launched reads the environment.
func Launched() (Launch, error) {
	// PMI_SIZE is also set by "srun --mpi=pmi2", for any MPI. MPICH's own launcher sets more.
	speaksPMI := anyFamily
	if os.Getenv("MPI_LOCALNRANKS") != "" {
		speaksPMI = mpich
	}
	for _, sign := range []struct {
		variable string
		family   family
	}{
		{"OMPI_COMM_WORLD_SIZE", openMPI}, {"PMI_SIZE", speaksPMI}, {"SLURM_STEP_NUM_TASKS", anyFamily},
	} {
		text := os.Getenv(sign.variable)
		if text == "" {
			continue
		}
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return Launch{}, fmt.Errorf("the launcher's %s is %q, which is no number of ranks",
				sign.variable, text)
		}
		return Launch{size, sign.family}, nil
	}
	if os.Getenv("PMIX_RANK") != "" || os.Getenv("PMI_PORT") != "" {
		return Launch{}, nil
	}
	return Launch{Size: 1}, nil
}
