package inspect

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/setting"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
	"github.com/roce-host/roce-host/rdma"
)

type adopted struct {
	port  *host.Port
	group *policy.Group
}

// Groups describes the host as it is, with one group for each set of ports that are alike.
func Groups(h *host.Host) ([]*policy.Group, error) {
	var all []adopted
	for _, port := range h.Ports() {
		if port.IPoIB || port.RDMA != nil && port.RDMA.Protocol == rdma.RoCE {
			all = append(all, adopted{port, setting.Adopt(port, "")})
		}
	}
	if all == nil {
		return nil, errors.New("this host has no RoCE or IPoIB port to describe; start from roce-host init --profile VENDOR")
	}
	var groups []*policy.Group
	uses := map[string]int{}
	for _, alike := range text.GroupBy(all, func(a adopted) string { return string(policy.Format([]*policy.Group{a.group}, policy.Switch{})) }) {
		g := alike[0].group
		g.Name = kindOf(g)
		if uses[g.Name]++; uses[g.Name] > 1 {
			g.Name = fmt.Sprint(g.Name, uses[g.Name])
		}
		for _, a := range alike {
			g.Match.Name = append(g.Match.Name, a.port.Name)
		}
		g.Comments = []string{text.Fold(g.Match.Name) + ", as found on this host."}
		g.Match.Name = globsFor(g.Match.Name)
		if g.Match.Function != policy.VF {
			g.Count = len(alike)
		}
		if g.IPoIB == "" && g.Match.Function != policy.VF && g.PFC == 0 && g.DCBX == policy.Host {
			g.Comments = append(g.Comments, "RoCE is lossy here. For the usual lossless settings, keep only match, count and mtu.")
		}
		groups = append(groups, g)
	}
	return groups, noteDifferences(h, groups)
}

func kindOf(g *policy.Group) string {
	switch {
	case g.IPoIB != "":
		return "ipoib"
	case g.Match.Function == policy.VF:
		return "vfs"
	}
	return "roce"
}

// globsFor matches exactly these names: by one glob, where they differ in a single digit.
func globsFor(names []string) policy.Globs {
	quoted := make(policy.Globs, len(names))
	for i, name := range names {
		quoted[i] = policy.Literal(name)
	}
	glob := policy.Globs{strings.ReplaceAll(text.Fold(quoted), ",", "")}
	if slices.ContainsFunc(names, func(name string) bool { return !glob.Match(name) }) || strings.Count(glob[0], "[") > 1 {
		return quoted
	}
	return glob
}

// noteDifferences says where no policy can describe a port, so that applying this one would change it.
func noteDifferences(h *host.Host, groups []*policy.Group) error {
	p, err := policy.Parse("init", policy.Format(groups, policy.Switch{}))
	if err != nil {
		return fmt.Errorf("the ports' settings contradict each other, so start from --profile: %w", err)
	}
	for _, d := range plan.Make(h, p, plan.Options{}).Diffs {
		g := groups[slices.Index(p.Groups, d.Goal.Group)]
		for _, v := range d.Verdicts {
			note := fmt.Sprintf("apply would change %s from %s to %s.", v.ID, v.Got, v.Want)
			switch {
			case v.Status == finding.Unknown && os.Geteuid() != 0:
				note = "Only root can read some settings, so their defaults stand here. Run init as root."
			case v.Handling == setting.Reported:
				continue
			case v.Handling != setting.Repairable:
				note = "apply would refuse this: " + strings.ReplaceAll(v.Message, d.Port.Name, "the port") + "."
			}
			if !slices.Contains(g.Comments, note) {
				g.Comments = append(g.Comments, note)
			}
		}
	}
	return nil
}
