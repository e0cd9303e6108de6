package main

import (
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/agent/env"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/report"
)

func envCommand() *cli.Command {
	return &cli.Command{
		Name: "env", Usage: "print the NCCL, UCX, NVSHMEM or Ceph settings that follow the policy", ArgsUsage: "[POLICY]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "group", Usage: "only the ports of this `GROUP`"},
			&cli.StringFlag{Name: "format", Value: "sh", Usage: "`sh` for eval, nccl for nccl.conf and rccl.conf, or ceph for ceph.conf"},
			&cli.BoolFlag{Name: "gid-index", Usage: "also pin the GID index, for libraries too old to find it"},
			jsonFlag(),
		},
		Action: printEnv,
	}
}

func printEnv(c *cli.Context) error {
	formats := env.Formats()
	i := slices.IndexFunc(formats, func(f env.Format) bool { return strings.EqualFold(f.Name, c.String("format")) })
	if i < 0 {
		return badUsage("--format must be sh, nccl or ceph, not %q", c.String("format"))
	}
	p, err := loadPolicy(c)
	if err != nil {
		return err
	}
	groups, err := env.Groups(p, c.String("group"))
	if err != nil {
		return badInput(err)
	}
	return withHost(func(h *host.Host) error {
		target, err := env.Find(h, p, groups)
		if err == nil && c.Bool("gid-index") {
			err = target.Pin()
		}
		if err != nil {
			return &exitError{exitDisagrees, err}
		}
		if !c.Bool("json") {
			_, err := io.WriteString(c.App.Writer, formats[i].Text(target))
			return err
		}
		settings := map[string]string{}
		for _, s := range formats[i].Settings(target) {
			settings[s.Name] = s.Value
		}
		return report.JSON(c.App.Writer, struct {
			Schema       int               `json:"schema"`
			Host         string            `json:"host"`
			PolicySHA256 string            `json:"policy_sha256"`
			Settings     map[string]string `json:"settings"`
		}{report.Schema, hostName(), p.SHA256, settings})
	})
}
