package jsondoc

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// members lists each member of the objects in text as "line:name=value".
func members(text string) (string, error) {
	doc, err := Open(text)
	if err != nil {
		return "", err
	}
	var found []string
	member := func(name string) error {
		value, err := doc.Scalar()
		if name == "refuse" {
			return errors.New("refused")
		}
		found = append(found, fmt.Sprintf("%d:%s=%s", doc.Line(), name, value))
		return err
	}
	for doc.More() {
		if err := doc.Elements(func() error { return doc.Members(member) }); err != nil {
			return "", doc.Explain(err)
		}
	}
	return strings.Join(found, " "), nil
}

func TestValuesAndTheirLines(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"scalars", `{"a": "x", "b": 9100, "c": true}`, "1:a=x 1:b=9100 1:c=true"},
		{"escapes", `{"a\u007cb": "x\"y"}`, `1:a|b=x"y`},
		{"source of an array", `{"a": [1, 2]}`, "1:a=[1, 2]"},
		{"repeated name", `{"a": 1, "a": 2}`, "1:a=1 1:a=2"},
		{"between prompts", "leaf$ cat db\n{\n\"a\": 1,\n\n\"b\": 2\n}\nleaf$ ", "3:a=1 5:b=2"},
		{"two objects", "{\"a\": 1}\n{\"b\": 2}", "1:a=1 2:b=2"},
		{"array with another value", `[{"a": 1}, 7, {"b": 2}]`, "1:a=1 1:b=2"},
		{"longest banner", strings.Repeat("hello\n\n", 200) + `{"a": 1}`, "401:a=1"},
	} {
		if got, err := members(c.text); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestErrorsNameTheLineAndQuoteNothing(t *testing.T) {
	const noObject = "there is no JSON object in it"
	for _, c := range []struct{ text, want string }{
		{"interfaces {\n}", noObject},
		{strings.Repeat("hello\n", 201) + `{"a": 1}`, noObject},
		{"\n{\"a\": 1,\n\"b\"", "line 3: the JSON is cut short"},
		{"{\"a\": 1,\n\"é\": hunter2}", "line 2: not valid JSON at column 6: invalid character at start of value"},
		{"{\n\"refuse\": 1}", "line 2: refused"},
	} {
		if _, err := members(c.text); err == nil || err.Error() != c.want {
			t.Errorf("%.40q: got %v, want %q", c.text, err, c.want)
		}
	}
}
