package main

import (
	"errors"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/roce-host/roce-host/agent"
	"github.com/roce-host/roce-host/agent/apply"
	"github.com/roce-host/roce-host/agent/host"
	"github.com/roce-host/roce-host/agent/policy"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "the service: apply a policy, and keep it applied", ArgsUsage: "[POLICY]",
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "poll", Value: time.Minute, Usage: "how often to look for drift that sends no event"},
			&cli.DurationFlag{Name: "wait", Value: 30 * time.Second, Usage: "how long readiness waits for late ports"},
			&cli.BoolFlag{Name: "lldp", Usage: "listen for LLDP even if the policy names no switch"},
		},
		Action: runService,
	}
}

func runService(c *cli.Context) error {
	p, err := optionalPolicy(c)
	if err != nil {
		return err
	}
	if c.Duration("poll") < time.Second {
		return badUsage("--poll must be at least 1s, not %s", c.Duration("poll"))
	}
	path, err := filepath.Abs(append(c.Args().Slice(), policy.DefaultPath)[0])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, unix.SIGINT, unix.SIGTERM)
	defer stop()
	return withKernel(func(k *host.Kernel) error {
		service := agent.New(agent.Config{
			Kernel: k, Store: apply.SystemStore(), Path: path, Policy: p,
			Poll: c.Duration("poll"), Wait: c.Duration("wait"), LLDP: c.Bool("lldp"), Log: c.App.ErrWriter,
		})
		err := service.Run(ctx)
		if errors.Is(err, agent.ErrAlreadyRunning) {
			return &exitError{exitDisagrees, err}
		}
		return err
	})
}
