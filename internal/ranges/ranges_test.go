package ranges

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Span{"3": {3, 3}, "8-15": {8, 15}, "007-7": {7, 7}} {
		if got, ok := Parse(text, Digits); !ok || got != want {
			t.Errorf("Parse(%q) = %v, %t; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-", "3-", "-3", "4-3", "1-2-3", "+1", "1 -2", "0x1", "4294967296"} {
		if got, ok := Parse(text, Digits); ok {
			t.Errorf("Parse(%q) = %v, want a refusal", text, got)
		}
	}
	if got, ok := Parse("+1-4294967296", Integer); !ok || got != (Span{1, 1 << 32}) {
		t.Errorf("with Integer, got %v, %t", got, ok)
	}
}

func TestAFallingRangeIsEmpty(t *testing.T) {
	span, ok := ParseEnds("4", "3", Digits)
	if numbers := slices.Collect(span.All()); !ok || numbers != nil {
		t.Errorf("got %v, %t", numbers, ok)
	}
}

func TestLimits(t *testing.T) {
	span := Span{8, 11}
	for bounds, want := range map[Span]bool{{8, 11}: true, {0, 63}: true, {9, 11}: false, {8, 10}: false} {
		if span.Within(bounds) != want {
			t.Errorf("Within(%v) is not %t", bounds, want)
		}
	}
	for room, want := range map[int]bool{-1: true, 3: true, 4: false} {
		if span.Exceeds(room) != want {
			t.Errorf("Exceeds(%d) is not %t", room, want)
		}
	}
	if !(Span{0, math.MaxInt}).Exceeds(math.MaxInt) {
		t.Error("the length of the longest span overflows")
	}
}

func TestNames(t *testing.T) {
	for _, tt := range []struct {
		span  Span
		width int
		want  string
	}{
		{Span{9, 10}, 0, "a9z a10z"},
		{Span{9, 10}, 3, "a009z a010z"},
		{Span{math.MaxInt, math.MaxInt}, 0, "a9223372036854775807z"},
	} {
		if got := strings.Join(tt.span.Names("a", tt.width, "z"), " "); got != tt.want {
			t.Errorf("%v: got %q, want %q", tt.span, got, tt.want)
		}
	}
}

func TestSplit(t *testing.T) {
	isSeparator := func(r rune) bool { return IsComma(r) || unicode.IsSpace(r) }
	for list, want := range map[string][]string{
		"":                 {"0:"},
		"gpu[1-3,7],login": {"0:gpu[1-3,7]", "11:login"},
		"a,,b,":            {"0:a", "2:", "3:b", "5:"},
		"a\u00a0b[1, 2":    {"0:a", "3:b[1, 2"},
	} {
		var got []string
		for offset, item := range Split(list, isSeparator) {
			got = append(got, fmt.Sprintf("%d:%s", offset, item))
		}
		if !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", list, got, want)
		}
	}
}

func TestCutTrailingDigits(t *testing.T) {
	for name, want := range map[string][2]string{"Eth1/12": {"Eth1/", "12"}, "lo": {"lo", ""}, "7": {"", "7"}} {
		if stem, digits := CutTrailingDigits(name); [2]string{stem, digits} != want {
			t.Errorf("CutTrailingDigits(%q) = %q, %q", name, stem, digits)
		}
	}
}

func FuzzList(f *testing.F) {
	f.Add("1-3,a[4,5],9223372036854775807,\xff")
	f.Fuzz(func(t *testing.T, list string) {
		var items []string
		for offset, item := range Split(list, IsComma) {
			items = append(items, item)
			if !strings.HasPrefix(list[offset:], item) {
				t.Errorf("%q is not at offset %d", item, offset)
			}
			span, ok := Parse(item, Integer)
			if ok && !span.Exceeds(100) && len(span.Names("", 0, "")) != span.Last-span.First+1 {
				t.Errorf("%q lists %q", item, span.Names("", 0, ""))
			}
		}
		if joined := strings.Join(items, ","); joined != list {
			t.Errorf("the items make %q", joined)
		}
	})
}
