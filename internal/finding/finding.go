// Package finding is the verdict of one check, as a value that the report
// package renders as text, JSON or a metric.
package finding

import "slices"

// An ID is a finding's stable, dotted name. docs/findings.md lists them all.
type ID string

// Status is a verdict. What could not be read is Unknown, never Pass.
type Status string

// The statuses.
const (
	Fail        Status = "fail"        // certainly broken, or contradicts the policy
	Warn        Status = "warn"        // a suspicion
	Unknown     Status = "unknown"     // could not be read
	Unsupported Status = "unsupported" // the NIC has no such thing, and the policy does not need it
	Waived      Status = "waived"
	Pass        Status = "pass"
)

// Statuses lists every status, the worst first.
func Statuses() []Status { return []Status{Fail, Warn, Unknown, Unsupported, Waived, Pass} }

// A Finding holds raw text: whatever renders it escapes it. Only names that a
// Fix puts on a shell line are quoted by whoever writes the Fix.
type Finding struct {
	ID      ID     `json:"id"`
	Port    string `json:"port,omitempty"` // empty for the host as a whole
	Status  Status `json:"status"`
	Want    string `json:"want,omitempty"`
	Got     string `json:"got,omitempty"`
	Source  string `json:"source,omitempty"` // file:line
	Message string `json:"message,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// Any reports whether some finding has one of the statuses.
func Any(findings []Finding, statuses ...Status) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return slices.Contains(statuses, f.Status) })
}

// Alarming reports whether findings call for exit code 1. Under strict, so do
// suspicions and whatever could not be read.
func Alarming(findings []Finding, strict bool) bool {
	return Any(findings, Fail) || strict && Any(findings, Warn, Unknown)
}
