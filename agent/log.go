package agent

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/text"
)

// A logger writes journal entries with fields, or plain lines outside systemd. It writes from a goroutine of its
// own, so that a journal which has stalled holds up no repair.
type logger struct {
	plain     io.Writer
	toJournal bool
	troubles  sync.Map // the last error of each consequence

	queue   chan logEntry
	dropped atomic.Int64 // entries that found the queue full
}

type logEntry struct {
	priority journal.Priority
	message  string
	fields   map[string]string
}

// mostQueued is enough for the first apply on hundreds of ports.
const mostQueued = 4096

func newLogger(plain io.Writer) *logger {
	toJournal, _ := journal.StderrIsJournalStream()
	return &logger{plain: plain, toJournal: toJournal, queue: make(chan logEntry, mostQueued)}
}

// start writes the entries until stop is called, which gives those that are left a second to get out.
func (l *logger) start() (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case entry := <-l.queue:
				l.write(entry)
			case <-stopping:
				for len(l.queue) > 0 {
					l.write(<-l.queue)
				}
				return
			}
		}
	}()
	return func() {
		close(stopping)
		select {
		case <-stopped:
		case <-time.After(time.Second):
		}
	}
}

func (l *logger) send(priority journal.Priority, message string, fields map[string]string) {
	select {
	case l.queue <- logEntry{priority, message, fields}:
	default:
		l.dropped.Add(1)
	}
}

func (l *logger) write(entry logEntry) {
	message := text.Escape(entry.message)
	fields := map[string]string{"SYSLOG_IDENTIFIER": "roce-host"}
	for name, value := range entry.fields {
		fields[name] = text.Escape(value)
	}
	if !l.toJournal || journal.Send(message, entry.priority, fields) != nil {
		_, _ = fmt.Fprintln(l.plain, message)
	}
	if len(l.queue) > 0 {
		return
	}
	if dropped := l.dropped.Swap(0); dropped > 0 {
		l.send(journal.PriWarning, text.Count(int(dropped), "line")+" of this log could not be written in time", nil)
	}
}

func (l *logger) info(message string) { l.send(journal.PriInfo, message, nil) }

func (l *logger) errors(consequence string, err error) {
	for line := range strings.Lines(err.Error()) {
		l.send(journal.PriErr, strings.TrimSpace(line)+" ("+consequence+")", nil)
	}
}

// trouble logs a fault that is met again and again only when it is new.
func (l *logger) trouble(consequence string, err error) {
	if err == nil {
		l.troubles.Delete(consequence)
	} else if last, _ := l.troubles.Swap(consequence, err.Error()); last != err.Error() {
		l.errors(consequence, err)
	}
}

func (l *logger) repaired(step *setting.Step) {
	l.send(journal.PriNotice, fmt.Sprintf("%s: set %s: %s → %s", step.Port.Name, step.Setting, step.From, step.To),
		map[string]string{"PORT": step.Port.Name, "SETTING": string(step.Setting), "FROM": step.From, "TO": step.To})
}

// changes logs each problem when it appears or changes, and when it clears.
func (l *logger) changes(before, after []finding.Finding) {
	type subject struct {
		id   finding.ID
		port string
	}
	wrong := func(f finding.Finding) bool {
		return f.Status == finding.Fail || f.Status == finding.Warn || f.Status == finding.Unknown
	}
	known, remain, present := map[finding.Finding]bool{}, map[subject]bool{}, map[string]bool{}
	for _, f := range before {
		if wrong(f) {
			known[f] = true
		}
	}
	for _, f := range after {
		if present[f.Port] = true; !wrong(f) {
			continue
		}
		if remain[subject{f.ID, f.Port}] = true; !known[f] {
			l.finding(f)
		}
	}
	for _, f := range before {
		if wrong(f) && present[f.Port] && !remain[subject{f.ID, f.Port}] {
			l.finding(finding.Finding{ID: f.ID, Port: f.Port, Status: finding.Pass, Message: "no longer a problem"})
		}
	}
}

func (l *logger) finding(f finding.Finding) {
	priority := journal.PriInfo
	switch f.Status {
	case finding.Fail:
		priority = journal.PriErr
	case finding.Warn:
		priority = journal.PriWarning
	case finding.Unknown:
		priority = journal.PriNotice
	}
	message := strings.TrimPrefix(fmt.Sprintf("%s: %s %s: %s", f.Port, f.Status, f.ID, f.Message), ": ")
	if f.Fix != "" {
		message += "; fix: " + f.Fix
	}
	l.send(priority, message, map[string]string{"PORT": f.Port, "FINDING": string(f.ID), "STATUS": string(f.Status)})
}
