package check

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/roce-host/roce-host/internal/finding"
	"github.com/roce-host/roce-host/internal/text"
)

// A verdict is a finding without its id and port. The zero value says that the check does not apply.
type verdict finding.Finding

func say(status finding.Status, format string, args ...any) verdict {
	return verdict{Status: status, Message: fmt.Sprintf(format, args...)}
}

func pass() verdict                           { return verdict{Status: finding.Pass} }
func notApplicable() verdict                  { return verdict{} }
func warn(format string, args ...any) verdict { return say(finding.Warn, format, args...) }
func fail(format string, args ...any) verdict { return say(finding.Fail, format, args...) }

func unread(what string, err error) verdict {
	if errors.Is(err, fs.ErrPermission) {
		return say(finding.Unknown, "only root can read %s", what)
	}
	return say(finding.Unknown, "could not read %s: %v", what, err)
}

// fix says what to do: a shell line where there is one, with any remark after a #.
func (v verdict) fix(format string, args ...any) verdict {
	v.Fix = fmt.Sprintf(format, args...)
	return v
}

func (v verdict) at(source string) verdict {
	v.Source = source
	return v
}

func (v verdict) values(want, got any) verdict {
	v.Want, v.Got = fmt.Sprint(want), fmt.Sprint(got)
	return v
}

func (v verdict) isProblem() bool { return v.Status != "" && v.Status != finding.Pass }

func (v verdict) addTo(findings []finding.Finding, id finding.ID, port string) []finding.Finding {
	if v.Status == "" {
		return findings
	}
	v.ID, v.Port = id, port
	return append(findings, finding.Finding(v))
}

// orOnePass keeps the problems or, if there is none, one pass.
func orOnePass(verdicts []verdict) []verdict {
	if slices.ContainsFunc(verdicts, verdict.isProblem) {
		return slices.DeleteFunc(verdicts, func(v verdict) bool { return !v.isProblem() })
	}
	if i := slices.IndexFunc(verdicts, func(v verdict) bool { return v.Status == finding.Pass }); i >= 0 {
		return verdicts[i : i+1]
	}
	return nil
}

// quote makes a name one word of a fix.
func quote(name string) string { return text.ShellWord(name) }
