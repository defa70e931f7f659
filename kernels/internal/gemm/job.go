package gemm

import (
	"sync"

	"github.com/strut/strut/kernels/internal/parallel"
)

// A job is the state that the tasks of one product share. Jobs are pooled so that a
// product allocates nothing.
type job struct {
	arithmetic
	a, b   Operand
	packed *Packed // b, if it is packed already
	slab   Packed  // what packed points to when the job did the packing
	out    output

	procs              int
	blocking           blocking
	taskRows, taskCols int

	task     func(j *job, index int)
	runTasks func(lo, hi int)
}

var jobs = sync.Pool{New: func() any {
	j := &job{}
	j.runTasks = func(lo, _ int) { j.task(j, lo) }
	return j
}}

func newJob(procs int) *job {
	j := jobs.Get().(*job)
	j.procs = procs
	return j
}

func (j *job) release() {
	*j = job{runTasks: j.runTasks}
	jobs.Put(j)
}

func (j *job) transpose() {
	j.a, j.b = j.b.T(), j.a.T()
	j.out.transpose()
}

func (j *job) forEach(tasks int, task func(j *job, index int)) {
	if j.procs == 1 {
		for i := range tasks {
			task(j, i)
		}
		return
	}
	j.task = task
	parallel.For(tasks, 1, j.runTasks)
}

// tasksFor is how many tasks to cut work into, given the least that is worth one. Several per core
// even out their pace.
func (j *job) tasksFor(work, least, perCore int) int {
	if j.procs == 1 {
		return 1
	}
	tasks := min(work/least, perCore*j.procs)
	if tasks > j.procs {
		return tasks - tasks%j.procs
	}
	return max(tasks, 1)
}
