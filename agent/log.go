package agent

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/coreos/go-systemd/v22/journal"

	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/setting"
	"github.com/roce-host/roce-host/agent/text"
)

// A logger writes journal entries with fields, or plain lines outside systemd.
type logger struct {
	plain     io.Writer
	toJournal bool
	troubles  *sync.Map // the last error of each consequence
}

func newLogger(plain io.Writer) logger {
	toJournal, _ := journal.StderrIsJournalStream()
	return logger{plain, toJournal, &sync.Map{}}
}

func (l logger) send(priority journal.Priority, message string, fields map[string]string) {
	message = text.Escape(message)
	entry := map[string]string{"SYSLOG_IDENTIFIER": "roce-host"}
	for name, value := range fields {
		entry[name] = text.Escape(value)
	}
	if !l.toJournal || journal.Send(message, priority, entry) != nil {
		_, _ = fmt.Fprintln(l.plain, message)
	}
}

func (l logger) info(message string) { l.send(journal.PriInfo, message, nil) }

func (l logger) errors(consequence string, err error) {
	for line := range strings.Lines(err.Error()) {
		l.send(journal.PriErr, strings.TrimSpace(line)+" ("+consequence+")", nil)
	}
}

// trouble logs a fault that is met again and again only when it is new.
func (l logger) trouble(consequence string, err error) {
	if err == nil {
		l.troubles.Delete(consequence)
	} else if last, _ := l.troubles.Swap(consequence, err.Error()); last != err.Error() {
		l.errors(consequence, err)
	}
}

func (l logger) repaired(step *setting.Step) {
	l.send(journal.PriNotice, fmt.Sprintf("%s: set %s: %s → %s", step.Port.Name, step.Setting, step.From, step.To),
		map[string]string{"PORT": step.Port.Name, "SETTING": string(step.Setting), "FROM": step.From, "TO": step.To})
}

// changes logs each problem when it appears or changes, and when it clears.
func (l logger) changes(before, after []finding.Finding) {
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

func (l logger) finding(f finding.Finding) {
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
