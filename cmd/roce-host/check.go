package main

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/internal/change/state"
	"github.com/roce-host/roce-host/internal/diagnosis/assess"
	"github.com/roce-host/roce-host/internal/diagnosis/check"
	"github.com/roce-host/roce-host/internal/fabric/uplink"
	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/report"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "report drift, host faults and disagreement with the switch; write nothing", ArgsUsage: "[POLICY]",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "sample", Usage: "also judge how the counters grow in this `TIME`, such as 5s", DefaultText: "none"},
			lldpFlag(), jsonFlag(), strictFlag(),
		},
		Action: checkHost,
	}
}

// period reads a flag that says for how long to watch counters.
func period(c *cli.Context, flag string) (time.Duration, error) {
	const least, most = 100 * time.Millisecond, time.Hour
	d := c.Duration(flag)
	if c.IsSet(flag) && (d < least || d > most) {
		return 0, badUsage("--%s must be from 100ms to 1h, not %s", flag, d)
	}
	return d, nil
}

func checkHost(c *cli.Context) error {
	sample, err := period(c, "sample")
	if err != nil {
		return err
	}
	p, err := optionalPolicy(c)
	if err != nil {
		return err
	}
	return withKernel(func(k *host.Kernel) (err error) {
		var uplinks *uplink.Uplinks
		if p != nil { // before the scan, as it may wait for LLDP
			if uplinks, err = openUplinks(c, k, p); err != nil {
				return err
			}
		}
		h, err := host.Scan(c.Context, k)
		if err != nil {
			return err
		}
		judged := assess.Host(h, p, state.System(), uplinks)
		r := newReport("", judged.Findings)
		if p != nil {
			r.PolicySHA256 = p.SHA256
		}
		if c.Bool("json") {
			r.Ports = check.Facts(h, p, judged.Members)
		}
		if sample != 0 {
			grown, err := check.Sample(c.Context, h, p, judged.Members, sample)
			if err != nil {
				return err
			}
			r.Findings = append(r.Findings, p.Waive(grown)...)
		}
		if err := printCheck(c, r, judged.Paths); err != nil {
			return err
		}
		return verdict(r.Findings, c.Bool("strict"))
	})
}

func printCheck(c *cli.Context, r report.Report, paths []report.Block) error {
	if c.Bool("json") {
		return report.JSON(c.App.Writer, r)
	}
	out := report.NewPrinter(c.App.Writer)
	out.Problems(r.Findings)
	out.Blocks(paths)
	// What passes at the switch is in the port's table already.
	out.Passes(slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool {
		return strings.HasPrefix(string(f.ID), "switch.") && f.ID != "switch.lldp" &&
			slices.ContainsFunc(paths, func(path report.Block) bool { return path.Port == f.Port })
	}))
	out.Tally(r.Findings)
	return out.Flush()
}
