package access

import (
	"strconv"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// ParseExpiry reads when a key ends: after a span ("90d", "12h"), at a time, or at the end of a day
// in UTC. Nothing, or "never", gives the zero time.
func ParseExpiry(typed string, now time.Time) (time.Time, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if typed == "" || typed == "never" {
		return time.Time{}, nil
	}
	if count, ok := strings.CutSuffix(typed, "d"); ok {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.AddDate(0, 0, int(days)), nil
		}
	}
	if span, err := time.ParseDuration(typed); err == nil {
		return now.Add(span), nil
	}
	if day, err := time.Parse(time.DateOnly, typed); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	if moment, err := time.Parse(time.RFC3339, strings.ToUpper(typed)); err == nil && !moment.IsZero() {
		return moment, nil
	}
	return time.Time{}, fault.Invalid("expires", "Write the expiry as a span (90d, 12h), a date with the year first (2030-01-31) or a time (2030-01-31T09:00:00Z).")
}
