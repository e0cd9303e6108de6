package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/internal/change/plan"
	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/fabric/neighbor"
	"github.com/roce-host/roce-host/internal/fabric/uplink"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/text"
)

func lldpFlag() cli.Flag {
	return &cli.BoolFlag{Name: "lldp", Usage: "listen for what each switch port advertises, which can take 35 s"}
}

// openUplinks reads the policy's switch files, and listens for whatever LLDP is needed and not yet heard.
func openUplinks(c *cli.Context, k *host.Kernel, p *policy.Policy) (*uplink.Uplinks, error) {
	switches, err := uplink.Load(c.Context, p)
	u := &uplink.Uplinks{Switches: switches, Heard: neighbor.Heard{}}
	// Switch files hold passwords, so they are often root's alone.
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		u.Unread = err
	} else if err != nil {
		return nil, badInput(err)
	}
	maps.Copy(u.Heard, state.System().Service().Heard)
	if !c.Bool("lldp") && len(switches.Files()) == 0 {
		return u, nil
	}
	h, err := host.Scan(c.Context, k)
	if err != nil {
		return nil, err
	}
	if ports := u.Unheard(plan.Match(h, p).Members, c.Bool("lldp")); ports != nil {
		err := u.Heard.Listen(c.Context, ports, func(silent int) {
			progress(c, "listening for LLDP, for up to %s: heard %d of %s", neighbor.Patience, len(ports)-silent, text.Count(len(ports), "port"))
		})
		if err != nil {
			progress(c, "cannot listen for LLDP: %v", err)
		}
	}
	return u, nil
}
