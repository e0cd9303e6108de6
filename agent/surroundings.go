package agent

import (
	"errors"
	"io/fs"
	"time"

	"github.com/roce-host/roce-host/internal/policy"
)

// A PolicySource is where the service gets its policy.
type PolicySource interface {
	// Load gives the policy as it is now, or nil if there is none.
	Load() (*policy.Policy, error)
	// Name is the source in messages. A source that is the store's saved policy has that file's path.
	Name() string
}

// A PolicyFile is a PolicySource.
type PolicyFile struct {
	Path string
	// MayBeMissing takes a missing file for no policy, as when rollback has removed the saved one.
	MayBeMissing bool
}

// Load reads the file.
func (f PolicyFile) Load() (*policy.Policy, error) {
	p, err := policy.Load(f.Path)
	if f.MayBeMissing && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return p, err
}

// Name gives the file's path.
func (f PolicyFile) Name() string { return f.Path }

// A Supervisor is what has started the service, and wants to know how it is doing.
type Supervisor interface {
	// Starting says that Ready will be called within the limit.
	Starting(limit time.Duration)
	// Ready says that the ports have had their first apply, or that a reload has ended.
	// It may be called from any goroutine.
	Ready()
	Reloading()
	Stopping()
	// Status gives one line on how the ports are.
	Status(line string)
	// Alive is called at each sign of progress, and every AliveInterval while the service is idle.
	Alive()
	// AliveInterval is zero if nobody watches.
	AliveInterval() time.Duration
}

// A Log is where the service says what it does. Write may block.
type Log interface {
	Write(LogEntry)
}

// A LogEntry is one line of the log. Its text is escaped already.
type LogEntry struct {
	Severity Severity
	Message  string
	Fields   map[string]string // for a log that can be searched by them, such as PORT
}

// A Severity is a level of syslog.
type Severity int

// The severities, with syslog's numbers.
const (
	SeverityError Severity = iota + 3
	SeverityWarning
	SeverityNotice
	SeverityInfo
)
