package main

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/roce-host/roce-host/internal/policy"
	"github.com/roce-host/roce-host/internal/report"
	"github.com/roce-host/roce-host/internal/text"
)

func validateCommand() *cli.Command {
	return &cli.Command{
		Name:      "validate",
		Usage:     "check a policy file alone, with no root, NIC or switch file",
		ArgsUsage: "[POLICY]",
		Flags:     []cli.Flag{jsonFlag()},
		Action:    validatePolicy,
	}
}

type validation struct {
	Schema       int             `json:"schema"`
	Valid        bool            `json:"valid"`
	PolicySHA256 string          `json:"policy_sha256,omitempty"`
	Groups       []string        `json:"groups,omitempty"`
	Errors       []*policy.Error `json:"errors"`
}

func validatePolicy(c *cli.Context) error {
	if _, err := arguments(c, 0, 1); err != nil {
		return err
	}
	path := policyPath(c)
	loaded, invalid := policy.Load(path)
	result := validation{Schema: report.Schema, Valid: invalid == nil, Errors: []*policy.Error{}}
	for _, cause := range each(invalid) {
		fault := &policy.Error{File: path, Message: cause.Error()}
		errors.As(cause, &fault)
		result.Errors = append(result.Errors, fault)
	}
	if invalid == nil {
		result.PolicySHA256 = loaded.SHA256
		for _, g := range loaded.Groups {
			result.Groups = append(result.Groups, g.Name)
		}
	}
	if c.Bool("json") {
		if err := report.JSON(c.App.Writer, result); err != nil || result.Valid {
			return err
		}
	}
	if invalid != nil {
		return badInput(invalid)
	}
	out := report.NewPrinter(c.App.Writer)
	out.Line("%s is valid: %s (%s)", path, text.Count(len(result.Groups), "group"), strings.Join(result.Groups, ", "))
	return out.Flush()
}
