package main

import (
	"errors"
	"io/fs"
	"maps"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/agent/fabric/cabling"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/state"
	"github.com/roce-host/roce-host/agent/text"
	"github.com/roce-host/roce-host/agent/uplink"
)

func lldpFlag() cli.Flag {
	return &cli.BoolFlag{Name: "lldp", Usage: "listen for what each switch port advertises, which can take 35 s"}
}

// openUplinks reads the policy's switch files, and listens for whatever LLDP is needed and not yet heard.
func openUplinks(c *cli.Context, k *host.Kernel, p *policy.Policy) (*uplink.Uplinks, error) {
	switches, err := cabling.Load(p)
	u := &uplink.Uplinks{Switches: switches, Heard: uplink.Heard{}}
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
	h, err := host.Scan(k)
	if err != nil {
		return nil, err
	}
	if ports := u.Unheard(plan.Match(h, p).Members, c.Bool("lldp")); ports != nil {
		err := u.Heard.Listen(c.Context, ports, func(silent int) {
			progress(c, "listening for LLDP, for up to %s: heard %d of %s", uplink.Patience, len(ports)-silent, text.Count(len(ports), "port"))
		})
		if err != nil {
			progress(c, "cannot listen for LLDP: %v", err)
		}
	}
	return u, nil
}
