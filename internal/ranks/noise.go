package ranks

import "sync/atomic"

// Salt is mixed into each new key of the default generator. It is 0, except on ranks other
// than the first once a model is replicated, so that seeding all alike cannot make their
// noise alike.
var Salt atomic.Uint64
