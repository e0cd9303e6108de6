package fabric

import (
	"fmt"
	"strings"
)

// Limits, far above any real switch. A reader that meets one returns ErrTooManyPorts at once.
const (
	MaxPorts   = 1 << 14 // in a file, and so in a range
	maxRemarks = 100     // kept of a file; the rest are counted
	maxQuoted  = 120     // bytes of a line
)

// ErrTooManyPorts refuses a file, or a range in it, with more than MaxPorts.
var ErrTooManyPorts error = tooManyPorts{}

type tooManyPorts struct{}

func (tooManyPorts) Error() string { return fmt.Sprintf("more than the limit of %d ports", MaxPorts) }

// A Switch is what one file says.
type Switch struct {
	File     string   // set by whoever opened the file
	Dialect  *Dialect // likewise
	Hostname string
	// Ports has the physical ports, in any order. Leave out channels, VLAN
	// interfaces, loopbacks and management ports.
	Ports []*Port
	// Unnamed, if set, gives a port that the file never names but that
	// switch-wide lines cover, as with a preset or a wildcard. It gets a name
	// from Dialect.PortName, or AnyPort, and may return nil.
	Unnamed func(name string) *Port
	VTEP    *VTEP // nil without VXLAN, and in dialects that do not read it

	Remarks     []Remark
	MoreRemarks int // how many were not kept
}

// AnyPort names the port that stands for all, in a file that names none.
const AnyPort = "*"

// A VTEP is the switch's VXLAN tunnel end point.
type VTEP struct {
	Name    string
	Line    Line
	Uniform Fact[bool] // the inner DSCP is copied to the outer header
	Queues  *Queues    // only ECN counts
}

// A Remark is about the file itself. It is reported as switch.config.
type Remark struct {
	Line    Line
	Unclear bool // a line that was not understood, as opposed to a mistake in the file
	Text    string
}

// NotUnderstood reports a QoS or interface line that the reader cannot
// interpret. It is quoted, so pass no other kind: files hold passwords. The
// reader must also Forget what the line could affect.
func (s *Switch) NotUnderstood(line Line, statement string) {
	statement = strings.TrimSpace(statement)
	if len(statement) > maxQuoted {
		statement = strings.ToValidUTF8(statement[:maxQuoted], "") + "..."
	}
	s.remark(Remark{line, true, "not understood: " + statement})
}

// Warn reports a mistake in the file, such as a policy that is attached but never defined.
func (s *Switch) Warn(line Line, format string, args ...any) {
	s.remark(Remark{Line: line, Text: fmt.Sprintf(format, args...)})
}

// remark keeps one of each, since a line in a range or a profile is met once for each port.
func (s *Switch) remark(r Remark) {
	for _, kept := range s.Remarks {
		if kept.Line == r.Line && kept.Text == r.Text {
			return
		}
	}
	if len(s.Remarks) == maxRemarks {
		s.MoreRemarks++
		return
	}
	s.Remarks = append(s.Remarks, r)
}

// Like gives an Unnamed that makes each port a copy of model.
func Like(model *Port) func(name string) *Port {
	return func(name string) *Port {
		p := *model
		p.Name = name
		return &p
	}
}
