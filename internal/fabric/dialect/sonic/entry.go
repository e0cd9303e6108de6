package sonic

import (
	"slices"
	"strconv"
	"strings"

	"github.com/roce-host/roce-host/internal/fabric"
)

// An entry is one key of a table, with its fields in the file's order.
type entry struct {
	key    string
	line   fabric.Line
	fields []field
}

// A field is one name and value of an entry. The zero field is one that the entry lacks.
type field struct {
	name, value string
	line        fabric.Line
}

// get returns the last field of that name. A nil entry has no fields.
func (e *entry) get(name string) field {
	if e != nil {
		for _, f := range slices.Backward(e.fields) {
			if f.name == name {
				return f
			}
		}
	}
	return field{}
}

func (f field) present() bool { return f.line != 0 }

// reference gives the key that the field refers to. Old databases write it as "[TABLE|key]".
func (f field) reference() string {
	if inner, bracketed := strings.CutPrefix(f.value, "["); bracketed {
		return strings.TrimSuffix(inner[strings.IndexByte(inner, '|')+1:], "]")
	}
	return f.value
}

// items splits a list, which is written either as "a,b" or as a JSON array.
func items(list string) []string {
	return strings.FieldsFunc(list, func(c rune) bool { return strings.ContainsRune(",[]\" \t\n", c) })
}

// digitsOf writes a number as config_db does.
func digitsOf[T ~uint8 | ~uint16 | ~int | ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }

// number reads a decimal number, and reports whether it is one from 0 to most.
func number(text string, most int) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	return n, err == nil && 0 <= n && n <= most
}
