package main

import (
	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/internal/diagnosis/inspect"
	"github.com/roce-host/roce-host/internal/host"
	"github.com/roce-host/roce-host/internal/report"
)

func showCommand() *cli.Command {
	return &cli.Command{
		Name: "show", Usage: "show what the ports have now", ArgsUsage: "[PORT...]",
		Flags:  []cli.Flag{jsonFlag()},
		Action: showPorts,
	}
}

func showPorts(c *cli.Context) error {
	return withHost(c, func(h *host.Host) error {
		ports, err := inspect.Choose(h, c.Args().Slice())
		if err != nil {
			return badInput(err)
		}
		shown := inspect.Show(ports)
		if c.Bool("json") {
			return report.JSON(c.App.Writer, struct {
				Schema int                  `json:"schema"`
				Host   string               `json:"host"`
				Ports  []inspect.PortValues `json:"ports"`
			}{report.Schema, hostName(), shown})
		}
		out := report.NewPrinter(c.App.Writer)
		inspect.Print(out, shown)
		return out.Flush()
	})
}
