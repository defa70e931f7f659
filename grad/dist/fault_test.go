package dist

import (
	"errors"
	"fmt"
	"testing"

	"github.com/strut/strut/grad/dist/internal/mpi"
)

func TestALostGroupEndsTheWaitForOtherRanks(t *testing.T) {
	fault := errors.New("the cable was pulled")
	w := newWorld(goroutineComms(2)[0]) // rank 1 never answers
	w.groups[nil] = nil
	w.noteFault(fault)
	if _, err := w.Any(false); !errors.Is(err, fault) || !w.lost {
		t.Errorf("got %v, and lost is %v", err, w.lost)
	}
}

func TestOnlyAnMPIsOwnLauncherNamesItsFamily(t *testing.T) {
	for _, c := range []struct {
		environment map[string]string
		want        string
	}{
		{map[string]string{"PMI_SIZE": "4", "SLURM_STEP_NUM_TASKS": "4"}, "{4 }"},
		{map[string]string{"PMI_SIZE": "4", "SLURM_STEP_NUM_TASKS": "2", "MPI_LOCALNRANKS": "2"}, "{4 MPICH}"},
		{map[string]string{"PMI_SIZE": "2", "OMPI_COMM_WORLD_SIZE": "4"}, "{4 Open MPI}"},
	} {
		for _, name := range []string{"PMI_SIZE", "SLURM_STEP_NUM_TASKS", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE"} {
			t.Setenv(name, c.environment[name])
		}
		launch, err := mpi.Launched()
		if got := fmt.Sprint(launch); err != nil || got != c.want {
			t.Errorf("%v gave %s, %v; want %s", c.environment, got, err, c.want)
		}
	}
}
