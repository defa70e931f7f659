// Package dist trains one model in several processes, each on its share of every batch.
//
// [Run] joins the processes, or ranks, that mpirun started. Without a launcher the world
// has one rank and nothing is loaded, so the same program runs alone. [World.Replicate]
// gives every rank the first one's weights, and [Replica.Backward] takes the place of
// grad.Backward: it leaves every rank with the gradient of the joined batch.
//
// For a model that is too large for one rank, [World.Shard] divides each parameter among
// the ranks, and [World.Pipeline] gives each rank some of the layers.
//
// MPICH or Open MPI is loaded at run time, on Linux, without cgo. Gradients on a GPU
// travel by NCCL.
//
// A call that is marked collective must be made by all ranks in the same order. Each
// begins by comparing what the ranks are doing, so a mistake is an error and not a hang.
// A World and its replicas are for one goroutine at a time.
package dist
