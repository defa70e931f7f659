package fourier

import (
	"sync"

	"github.com/strut/strut/kernels/internal/simd"
)

// cachedRows bounds the lengths of the cached plans together. It is some tens of megabytes.
const cachedRows = 1 << 20

type planKey struct {
	n      int
	single bool
}

var cache struct {
	sync.Mutex
	plans map[planKey]interface{ Rows() int }
	rows  int
}

// PlanFor returns the plan for a length from 1 on. When the cache is full, it starts afresh.
func PlanFor[T simd.Float](n int) *Plan[T] {
	key := planKey{n, simd.Is32[T]()}
	cache.Lock()
	plan, known := cache.plans[key].(*Plan[T])
	cache.Unlock()
	if known {
		return plan
	}
	plan = newPlan[T](n)
	cache.Lock()
	defer cache.Unlock()
	if cache.plans == nil || cache.rows > cachedRows {
		cache.plans, cache.rows = map[planKey]interface{ Rows() int }{}, 0
	}
	cache.plans[key], cache.rows = plan, cache.rows+plan.Rows()
	return plan
}
