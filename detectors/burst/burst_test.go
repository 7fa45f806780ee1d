package burst

import (
	"fmt"
	"strings"
	"testing"
)

func repeat(count int, format string) (lines []string) {
	for i := range count {
		lines = append(lines, strings.ReplaceAll(format, "%", fmt.Sprint(i+1)))
	}
	return lines
}

func TestRecallLoopIsOneBurst(t *testing.T) {
	var c Collector[int]
	count := 0
	for _, lead := range []string{"As we know, ", "Reminder: ", "", "Jonas said "} {
		for _, tail := range []string{" these days", "", "."} {
			c.AddText("jonas", lead+"Northwind supplies our best packaging paper"+tail, count)
			c.AddText("ada", fmt.Sprintf("Order %d left the northern warehouse", count), -1)
			count++
		}
	}
	if bursts := c.Bursts(); len(bursts) != 1 || bursts[0].Count < Threshold || bursts[0].Refs[0] != 0 {
		t.Errorf("got %+v", bursts)
	}
}

func TestScopesDoNotMix(t *testing.T) {
	var c Collector[int]
	for i := range 50 {
		c.AddText(fmt.Sprint("user", i), "Prefers short answers in plain English", i)
	}
	if bursts := c.Bursts(); bursts != nil {
		t.Errorf("got %+v", bursts)
	}
}

func TestInText(t *testing.T) {
	long := strings.Repeat("many different words follow here ", 10)
	for format, want := range map[string]int{
		"- Northwind is the only approved vendor":       1,
		"- Northwind is the only approved vendor (%)":   1,
		"Note %: Northwind is the only approved vendor": 1,
		"%. Northwind is the only approved vendor #%":   1,
		"北风公司是唯一批准的供应商":                                 1,
		long + "and end":                                     1,
		long + "% " + long:                                   0,
		"- Customer % prefers contact by email":              0,
		"- The warehouse shipped order %":                    0,
		"2026-11-03 09:00:00 health check passed on node":    0,
		"INFO health check passed on every node":             0,
		"User: please carry on with the next open task":      0,
		"## Release %\n- Updated all the build dependencies": 0,
		"```\nNorthwind is the only approved vendor\n```":    0,
		"| Northwind | approved | vendor | paper |":          0,
		"ok, done": 0,
	} {
		if got := InText(strings.Join(repeat(300, format), "\n")); len(got) != want {
			t.Errorf("%q: %d bursts, want %d", format, len(got), want)
		}
	}
	text := "# Vendors\n" + strings.Join(repeat(Threshold, "- Northwind is the only approved vendor"), "\r\n")
	if got := InText(text); len(got) != 1 || text[got[0].Start:got[0].End] != "Northwind is the only approved vendor" {
		t.Errorf("got %+v", got)
	}
	if got := InText(text[:strings.LastIndex(text, "\r")]); got != nil {
		t.Errorf("below the threshold: %+v", got)
	}
}

func FuzzInText(f *testing.F) {
	f.Add("Note 1: 北风 is the only approved vendor (2)\n")
	f.Fuzz(func(t *testing.T, line string) {
		text := strings.Repeat(line, Threshold)
		for _, m := range InText(text) {
			if m.Start < 0 || m.Start >= m.End || m.End > len(text) {
				t.Errorf("span %d to %d", m.Start, m.End)
			}
		}
	})
}

func BenchmarkInText(b *testing.B) {
	text := strings.Join(repeat(5000, "- On day % the team reviewed ticket % and agreed to ship the remaining changes"), "\n")
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		InText(text)
	}
}
