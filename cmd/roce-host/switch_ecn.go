package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/internal/fabric"
	"github.com/roce-host/roce-host/internal/report"
)

func switchECNCommand() *cli.Command {
	return &cli.Command{
		Name: "ecn", ArgsUsage: "--speed SPEED", Action: switchECN,
		Usage: "work out ECN thresholds from the bandwidth-delay product",
		Flags: append(thresholdFlags(""), jsonFlag()),
	}
}

func thresholdFlags(speed string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name:  "speed",
			Value: speed,
			Usage: "size ECN thresholds for ports of this `SPEED`, such as 25G or 400G",
		},
		&cli.StringFlag{Name: "rtt", Value: "20us", Usage: "the round trip `TIME` of a RoCE packet"},
		&cli.StringFlag{Name: "favor", Value: string(fabric.Latency), Usage: "what to tune for: latency or throughput"},
	}
}

func adviceFor(c *cli.Context) (fabric.Advice, error) {
	speed, ok := fabric.ParseSpeed(c.String("speed"))
	if !ok || speed < fabric.Gbit {
		return fabric.Advice{}, fmt.Errorf("--speed needs a port speed of 1G or more, such as 25G or 400G, not %q",
			c.String("speed"))
	}
	rtt, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(c.String("rtt"), " ", "")))
	if err != nil || rtt < time.Microsecond || rtt > time.Second {
		return fabric.Advice{}, fmt.Errorf("--rtt needs a time from 1us to 1s, such as 20us, not %q", c.String("rtt"))
	}
	favor := fabric.Favor(strings.ToLower(c.String("favor")))
	if favor != fabric.Latency && favor != fabric.Throughput {
		return fabric.Advice{}, fmt.Errorf("--favor is latency or throughput, not %q", c.String("favor"))
	}
	return fabric.AdviseECN(speed, rtt, favor), nil
}

func switchECN(c *cli.Context) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	advice, err := adviceFor(c)
	if err != nil {
		return badInput(err)
	}
	if c.Bool("json") {
		return report.JSON(c.App.Writer, struct {
			Schema      int          `json:"schema"`
			BDP         fabric.Bytes `json:"bdp_bytes"`
			Min         fabric.Bytes `json:"min_bytes"`
			Max         fabric.Bytes `json:"max_bytes"`
			Probability uint8        `json:"probability"`
			Configured  uint8        `json:"configured_probability"`
			Notes       []string     `json:"notes,omitempty"`
		}{report.Schema, advice.BDP, advice.Min, advice.Max, advice.Probability, advice.Configured, advice.Notes()})
	}
	printer := report.NewPrinter(c.App.Writer)
	printer.Table("", advice.Table())
	printer.Line("")
	for _, note := range advice.Notes() {
		printer.Line("%s", note)
	}
	return printer.Flush()
}
