package state

import (
	"path/filepath"

	"github.com/fsnotify/fsnotify"
)

// A Watcher tells the service when a command has saved a policy, or a file that it relies on is damaged or removed.
type Watcher struct {
	store  *Store
	events *fsnotify.Watcher
}

// Watch returns a Watcher that calls changed from a goroutine of its own, from the first Renew until it is closed.
func (s *Store) Watch(changed func()) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	go func() {
		for event := range events.Events {
			if concernsService(event) {
				changed()
			}
		}
	}()
	go func() {
		for range events.Errors {
			changed() // Events were lost.
		}
	}()
	return &Watcher{store: s, events: events}, nil
}

func concernsService(event fsnotify.Event) bool {
	switch file(filepath.Base(event.Name)) {
	case generationFile, deferredFile:
		return true
	case serviceFile, doubtsFile:
		return !event.Has(fsnotify.Create) // That is how a file is saved, most often by the service itself.
	}
	return false
}

// Renew watches the folder that is there now, which may have been removed and made again.
func (w *Watcher) Renew() error { return w.events.Add(w.store.Dir) }

// Close ends the watch.
func (w *Watcher) Close() error { return w.events.Close() }
