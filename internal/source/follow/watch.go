package follow

import (
	"errors"
	"runtime"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// maxHints bounds the paths gathered between two polls. Beyond it a scan is cheaper.
const maxHints = 16384

var errNoWatches = errors.New("watches are off")

// watcher gathers the paths that watches have reported. They are only hints of where to look.
type watcher struct {
	notify *fsnotify.Watcher
	// err is why notify is nil.
	err  error
	wake chan struct{}
	done sync.WaitGroup

	mutex sync.Mutex
	// hints is true for a path that was only written to.
	hints       map[string]bool
	hasOverflow bool
}

func newWatcher(isWanted bool) *watcher {
	w := &watcher{wake: make(chan struct{}, 1), err: errNoWatches}
	// Elsewhere a watch is kqueue, which holds a descriptor for every file of the folder.
	if isWanted && (runtime.GOOS == "linux" || runtime.GOOS == "windows") {
		if w.notify, w.err = fsnotify.NewWatcher(); w.err == nil {
			w.done.Go(w.gather)
		}
	}
	return w
}

func (w *watcher) gather() {
	for {
		select {
		case event, ok := <-w.notify.Events:
			if !ok {
				return
			}
			w.hint(event.Name, event.Op == fsnotify.Write)
		case _, ok := <-w.notify.Errors:
			if !ok {
				return
			}
			w.hint("", false)
		}
	}
}

// hint notes a path or, given none, that some were missed.
func (w *watcher) hint(path string, isWrite bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.hints == nil {
		w.hints = map[string]bool{}
	}
	if wasWrite, isKnown := w.hints[path]; isKnown {
		w.hints[path] = wasWrite && isWrite
		return
	}
	if path == "" || len(w.hints) >= maxHints {
		w.hasOverflow = true
	} else {
		w.hints[path] = isWrite
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *watcher) take() (hints map[string]bool, hasOverflow bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	hints, hasOverflow = w.hints, w.hasOverflow
	w.hints, w.hasOverflow = nil, false
	select {
	case <-w.wake:
	default:
	}
	return hints, hasOverflow
}

func (w *watcher) add(path string) error {
	if w.notify == nil {
		return w.err
	}
	return w.notify.Add(path)
}

func (w *watcher) remove(path string) {
	_ = w.notify.Remove(path) // The watch of a deleted folder is gone already.
}

func (w *watcher) close() {
	if w.notify != nil {
		w.notify.Close()
		w.done.Wait()
	}
}
