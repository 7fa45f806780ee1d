package views

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/mnemowatch/mnemowatch/models"
)

// Number writes a count with thousands separators.
func Number[T ~int | ~int64](n T) string { return humanize.Comma(int64(n)) }

// Count writes a count and its noun: "1 entry", "1,204 entries".
func Count[T ~int | ~int64](n T, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Number(n) + " " + many
}

// Label turns an identifier into words: "false_positive" becomes "False positive".
func Label[T ~string](name T) string {
	if name == "pii" {
		return "Personal data"
	}
	first := initial(string(name))
	return strings.Map(unicode.ToUpper, first) + strings.ReplaceAll(string(name)[len(first):], "_", " ")
}

func initial(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}

// Clip shortens text to about size bytes, and marks the cut.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size] + "…"
}

// Stamp writes a time in full.
func Stamp(at models.Time) string { return at.Time().Format("2 Jan 2006, 15:04:05 UTC") }

// Relative writes a time as its distance from now, or as a date if that is over a month.
func Relative(at models.Time) string {
	distance := time.Since(at.Time())
	switch {
	case distance.Abs() < time.Minute:
		return "just now"
	case distance.Abs() >= humanize.Month:
		return at.Time().Format("2 Jan 2006")
	}
	span := humanize.CustomRelTime(at.Time(), time.Now(), "", "", []humanize.RelTimeMagnitude{
		{D: time.Hour, Format: "%dm", DivBy: time.Minute},
		{D: humanize.Day, Format: "%dh", DivBy: time.Hour},
		{D: humanize.Month, Format: "%dd", DivBy: humanize.Day},
	})
	if distance < 0 {
		return "in " + span
	}
	return span + " ago"
}

// URL adds a query of names and values to a path, leaving out the empty values.
func URL(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Add(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// ValueText writes a stored JSON value for people: a string as its text, anything else indented.
func ValueText(value []byte) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}
