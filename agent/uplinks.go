package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/fabric/neighbor"
	"github.com/roce-host/roce-host/internal/fabric/uplink"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

const deaf = "LLDP is not heard"

// uplinks reads switch files and LLDP off to the side, so that neither holds up a repair.
type uplinks struct {
	marks    *marks
	log      *logger
	poll     time.Duration
	listener *lldp.Listener // nil unless asked for

	mu       sync.Mutex
	policy   *policy.Policy
	switches *uplink.Switches // nil until they are read
	unread   error
	stamp    string // of the files as they were read
	reading  bool
	heard    neighbor.Heard
}

func newUplinks(m *marks, log *logger, poll time.Duration) *uplinks {
	return &uplinks{marks: m, log: log, poll: poll, heard: neighbor.Heard{}}
}

// load starts on the switch files of a new policy.
func (u *uplinks) load(p *policy.Policy) {
	u.mu.Lock()
	u.policy, u.switches, u.unread, u.stamp, u.reading = p, nil, nil, "", false
	if p != nil && len(p.Switch.Config) == 0 {
		u.switches, u.unread = uplink.Load(context.Background(), p)
	}
	u.mu.Unlock()
	u.refresh()
}

// refresh reads the files again if they have changed.
func (u *uplinks) refresh() {
	u.mu.Lock()
	defer u.mu.Unlock()
	p, stamp := u.policy, u.stamp
	if p == nil || len(p.Switch.Config) == 0 || u.reading {
		return
	}
	u.reading = true
	go func() {
		var switches *uplink.Switches
		var err error
		now := stampOf(p)
		if now != stamp {
			switches, err = uplink.Load(context.Background(), p)
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		if u.policy != p {
			return
		}
		if u.reading = false; switches != nil {
			u.switches, u.unread, u.stamp = switches, err, now
			u.marks.markAll()
		}
	}()
}

func stampOf(p *policy.Policy) string {
	stamp := "read"
	for _, pattern := range p.SwitchGlobs() {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				stamp += fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return stamp
}

func (u *uplinks) problems() []finding.Finding {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.unread == nil {
		return nil
	}
	return []finding.Finding{{ID: "switch.config", Status: finding.Warn, Message: u.unread.Error()}}
}

func (u *uplinks) check(member plan.Member) []finding.Finding {
	u.mu.Lock()
	known := uplink.Uplinks{Switches: u.switches, Heard: maps.Clone(u.heard)}
	u.mu.Unlock()
	if known.Switches == nil {
		return nil
	}
	return known.Check([]plan.Member{member})
}

func (u *uplinks) published() neighbor.Heard {
	u.mu.Lock()
	defer u.mu.Unlock()
	return maps.Clone(u.heard)
}

// listen has the listener hear exactly the members' cables, or nothing.
func (u *uplinks) listen(members []plan.Member, wanted bool) {
	if !wanted {
		u.stop()
		return
	}
	if u.listener == nil {
		listener, err := lldp.Listen()
		if u.log.trouble(deaf, err); err != nil {
			return
		}
		u.listener = listener
		go u.hear(listener)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	earlier := u.heard
	u.heard = neighbor.Heard{}
	for _, m := range members {
		if hearing, listening := earlier[m.Port.Index]; listening {
			u.heard[m.Port.Index] = hearing
		} else if uplink.HasCable(m.Port) && u.listener.Add(m.Port.Index) == nil {
			u.heard[m.Port.Index] = neighbor.Hearing{Since: time.Now()}
		}
	}
}

func (u *uplinks) hear(listener *lldp.Listener) {
	for {
		frame, err := listener.Next(context.Background())
		if err != nil {
			if !errors.Is(err, os.ErrClosed) {
				u.log.trouble(deaf, err)
			}
			return
		}
		u.mu.Lock()
		last, listening := u.heard[frame.Ifindex]
		if listening {
			u.heard.Add(frame)
		}
		u.mu.Unlock()
		// A frame that says the same waits for the next poll, unless it is too short-lived for that.
		if listening && (!bytes.Equal(last.Frame, frame.Frame) || frame.TTL < 2*u.poll) {
			u.marks.markIndex(frame.Ifindex)
		}
	}
}

func (u *uplinks) stop() {
	if u.listener != nil {
		_ = u.listener.Close()
		u.listener = nil
		u.mu.Lock()
		defer u.mu.Unlock()
		clear(u.heard)
	}
}
