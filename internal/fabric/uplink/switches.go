package uplink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/roce-host/roce-host/dcb"
	"github.com/roce-host/roce-host/dcb/lldp"
	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/fabric/dialect"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/policy"
)

// Switches is a policy's [switch] table, with its files read. It is not for concurrent use.
type Switches struct {
	table  policy.Switch
	waives bool
	files  []string
	read   []*fabric.Switch
	unread error
}

// Load reads the policy's switch files; the policy may be nil. If some cannot
// be read, the error names each, and Switches still serves with the rest.
func Load(ctx context.Context, p *policy.Policy) (*Switches, error) {
	s := &Switches{}
	if p == nil {
		return s, nil
	}
	s.table, s.waives = p.Switch, len(p.Waivers) > 0
	var errs []error
	for _, glob := range p.SwitchGlobs() {
		files, err := expand(glob)
		s.files, errs = append(s.files, files...), append(errs, err)
	}
	slices.Sort(s.files)
	s.files = slices.Compact(s.files)
	read, err := dialect.OpenFound(ctx, s.files)
	s.read, s.unread = read, errors.Join(append(errs, err)...)
	return s, s.unread
}

// expand lists the files that a glob matches. It passes over folders, FIFOs, sockets and devices.
func expand(glob string) ([]string, error) {
	files, err := filepath.Glob(glob)
	files = slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && !info.Mode().IsRegular()
	})
	if err == nil && len(files) == 0 {
		// Glob passes over a folder that it may not read.
		if _, err = os.ReadDir(filepath.Dir(glob)); !errors.Is(err, fs.ErrPermission) {
			err = errors.New("no file matches")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("switch.config: %s: %w", glob, err)
	}
	return files, nil
}

// Files lists the files that switch.config matches.
func (s *Switches) Files() []string { return s.files }

// NeedsLLDP reports whether only LLDP can tell which switch file is port's.
func (s *Switches) NeedsLLDP(port string) bool {
	_, placed := s.table.Ports[port]
	return len(s.table.Config) > 0 && !placed
}

// A Cable is a host port, and what is known of its far end.
type Cable struct {
	Port     string
	Group    *policy.Group
	MTU      int            // the host's wanted or present one
	Speed    fabric.Speed   // in Mbit/s; 0 if not known
	Heard    *lldp.Neighbor // the last frame, if it still holds
	Listened bool           // for long enough that silence is worth reporting
	Peer     dcb.Peer
}

// A Result is the verdict on a link.
type Result struct {
	Findings []finding.Finding
	// Title names the far end, and Table is the path through it, host beside
	// switch, for a report.Block's Note and Rows. Both are empty without a switch file.
	Title string
	Table [][]string
}

// Check gives the switch.* findings of a link. A failure means that the switch is known to contradict the policy.
func (s *Switches) Check(link Cable) []finding.Finding { return s.Follow(link).Findings }

// Follow is Check with the path table.
func (s *Switches) Follow(link Cable) (result Result) {
	g := link.Group
	if g == nil || !fabric.HasSwitchSide(g) {
		return result
	}
	if link.Heard != nil && link.Heard.TTL == 0 {
		link.Heard = nil
	}
	wanted := fabric.Want(g, link.Speed)
	if link.MTU != 0 {
		wanted.MTU = link.MTU
	}
	far, located := s.locate(link)
	result.Findings = located
	var filed *fabric.Path
	if far.port != nil {
		port := *far.port
		if port.Speed == 0 {
			port.Speed = link.Speed
		}
		filed = fabric.Follow(far.sw, &port, wanted)
		result.Title, result.Table = far.String()+" ("+far.sw.File+")", filed.Table()
		if port.Shutdown { // the path has that verdict
			result.Findings = slices.DeleteFunc(located, func(f finding.Finding) bool { return f.Status == finding.Pass })
		}
		verdicts := filed.Findings(link.Port)
		if !s.waives { // the caller waives, and might hide the finding that has the commands
			verdicts = fabric.ShareFixes(verdicts)
		}
		result.Findings = slices.Concat(result.Findings, verdicts, far.sw.Findings())
	}
	result.Findings = append(result.Findings, compareLive(link, wanted, filed)...)
	for i := range result.Findings {
		result.Findings[i].Port = link.Port
	}
	return result
}
