package prim

// Connector is a back end whose device sums directly with those of other processes.
type Connector interface {
	// CanConnect reports what is missing, before any process waits for this one.
	CanConnect() error
	// NewGroupID returns what one process makes and all pass to JoinGroup.
	NewGroupID() ([]byte, error)
	// JoinGroup returns when all size processes have called it. If the group breaks, as by a fault
	// of the network, another goroutine calls lost, and every wait for the device fails from then on.
	JoinGroup(id []byte, rank, size int, lost func(error)) (Group, error)
}

// A Group is one device in each of several processes. All make the same calls in the same order.
type Group interface {
	// StartSum replaces the contiguous Float32 or Float64 v by its sum over the group, after
	// the work queued so far and alongside later work. Nothing may use or free v before Await.
	StartSum(v View)
	// Await puts later work behind the sums. It does not make the caller wait.
	Await()
	// Gather fills whole with the processes' parts, end to end. Both are contiguous.
	Gather(whole, part View)
	// SumParts fills part with this process's part of the sum of all wholes. Both are contiguous,
	// and Float32 or Float64.
	SumParts(part, whole View)
	// Close leaves the group, after waiting for the sums.
	Close() error
}
