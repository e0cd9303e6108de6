package main

import (
	"fmt"

	"github.com/roce-host/roce-host/internal/finding"
)

type exitCode int

const (
	exitOK         exitCode = 0
	exitDisagrees  exitCode = 1 // or a change was refused, or failed and was undone
	exitBadInput   exitCode = 2
	exitUnfinished exitCode = 3 // what any other error gives
)

type exitError struct {
	code  exitCode
	cause error // nil when the report has said it all
}

func (e *exitError) Error() string { return fmt.Sprintf("exit status %d: %v", e.code, e.cause) }

// badInput marks err as the fault of the command line or of a file that it names.
func badInput(err error) error { return &exitError{exitBadInput, err} }

func badUsage(format string, args ...any) error { return badInput(fmt.Errorf(format, args...)) }

// verdict is the result of a command that has printed findings.
func verdict(findings []finding.Finding, strict bool) error {
	if finding.Alarming(findings, strict) {
		return &exitError{code: exitDisagrees}
	}
	return nil
}
