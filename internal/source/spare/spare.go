// Package spare keeps costly objects for reuse until the next garbage collection.
package spare

import (
	"sync"
	"weak"
)

// Pool differs from sync.Pool in that any goroutine finds any spare. A sync.Pool can hold a private
// one for each CPU, which is too many of a 64 MB buffer. The zero Pool is ready.
type Pool[T any] struct {
	mu     sync.Mutex
	spares []weak.Pointer[T]
}

// Get returns a spare, or nil.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	for last := len(p.spares) - 1; last >= 0; last-- {
		spare := p.spares[last].Value()
		p.spares = p.spares[:last]
		if spare != nil {
			return spare
		}
	}
	return nil
}

// Put offers an object that the caller no longer uses.
func (p *Pool[T]) Put(spare *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spares = append(p.spares, weak.Make(spare))
}
