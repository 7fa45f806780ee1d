package views

import (
	"cmp"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/models"
)

// Tone is the colour of a badge, notice, tile or mark in a chart.
type Tone string

// The tones.
const (
	Neutral Tone = "neutral"
	Accent  Tone = "accent"
	OK      Tone = "ok"
	Caution Tone = "medium"
	Warning Tone = "high"
	Danger  Tone = "critical"
	Violet  Tone = "violet"
)

// SeverityTone is a severity's colour.
func SeverityTone(severity detectors.Severity) Tone { return Tone(severity.String()) }

// Class is the tone's CSS class.
func (t Tone) Class() string { return "tone-" + string(cmp.Or(t, Neutral)) }

func (t Tone) icon() string {
	switch t {
	case Danger:
		return "octagon-alert"
	case Warning:
		return "triangle-alert"
	case Caution:
		return "circle-alert"
	case OK:
		return "circle-check"
	case SeverityTone(detectors.Low):
		return "arrow-down"
	}
	return "info"
}

func (t Toast) tone() Tone {
	if t.Failed {
		return Danger
	}
	return OK
}

func statusLook(status models.Status) (icon string, tone Tone) {
	switch status {
	case models.Open:
		return "circle-dot", Accent
	case models.Triaged:
		return "eye", Violet
	case models.Resolved:
		return "circle-check", OK
	case models.FalsePositive:
		return "circle-slash", Neutral
	}
	return "circle-minus", Neutral
}

// CategoryIcon names a category's icon.
func CategoryIcon(category detectors.Category) string {
	return map[detectors.Category]string{
		detectors.Secret: "key-round", detectors.PII: "id-card", detectors.Injection: "syringe",
		detectors.Contradiction: "git-compare", detectors.Anomaly: "activity", detectors.Poisoning: "flask-conical",
		detectors.Contamination: "waypoints", detectors.Policy: "scale",
	}[category]
}
