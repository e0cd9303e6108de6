package main

import (
	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/finding"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/plan"
	"github.com/roce-host/roce-host/agent/policy"
	"github.com/roce-host/roce-host/agent/report"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", Usage: "report drift, host faults and disagreement with the switch; write nothing", ArgsUsage: "[POLICY]",
		Flags:  []cli.Flag{lldpFlag(), jsonFlag(), strictFlag()},
		Action: checkHost,
	}
}

func checkHost(c *cli.Context) error {
	p, err := optionalPolicy(c)
	if err != nil {
		return err
	}
	return withKernel(func(k *host.Kernel) error {
		r := newReport("", nil)
		var paths []report.Block
		if p != nil {
			r.PolicySHA256 = p.SHA256
			if r.Findings, paths, err = checkPolicy(c, k, p); err != nil {
				return err
			}
		}
		if err := printCheck(c, r, paths); err != nil {
			return err
		}
		return verdict(r.Findings, c.Bool("strict"))
	})
}

func checkPolicy(c *cli.Context, k *host.Kernel, p *policy.Policy) ([]finding.Finding, []report.Block, error) {
	uplinks, err := openUplinks(c, k, p)
	if err != nil {
		return nil, nil, err
	}
	h, err := host.Scan(k)
	if err != nil {
		return nil, nil, err
	}
	store := apply.SystemStore()
	doubts, err := store.Doubts()
	if err != nil {
		return nil, nil, err
	}
	compared := plan.Make(h, p, plan.Options{Doubts: doubts, Thorough: true})
	findings, paths := uplinks.Follow(compared.Members)
	if service, _ := store.Service(); service != nil {
		findings = append(findings, service.Rivals...)
	}
	return append(plan.Findings(p, compared.AllVerdicts(), apply.Command(p)), p.Waive(findings)...), paths, nil
}

func printCheck(c *cli.Context, r report.Report, paths []report.Block) error {
	if c.Bool("json") {
		return report.JSON(c.App.Writer, r)
	}
	out := report.NewPrinter(c.App.Writer)
	out.Problems(r.Findings)
	out.Blocks(paths)
	out.Passes(r.Findings)
	out.Tally(r.Findings)
	return out.Flush()
}
