package triageview

import (
	"fmt"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/triage"
	"github.com/mnemowatch/mnemowatch/views"
)

// A chart is as wide as its panel: across, it is measured in percent, and down in pixels.
const chartTop, chartBase, chartHeight, chartSteps = 8, 196, 218, 4

type chart struct {
	ticks   []tick
	columns []column
	total   int64
}

type tick struct {
	y     float64
	label string
}

type column struct {
	x, width    float64
	label, hint string
	bars        []bar
}

type bar struct {
	y, height float64
	tone      views.Tone
}

func chartedSeverities() []detectors.Severity {
	return []detectors.Severity{detectors.Critical, detectors.High, detectors.Medium, detectors.Low}
}

func percent(value float64) string { return fmt.Sprintf("%.2f%%", value) }

// roundStep is the least of 1, 2, 5, 10, 20… that reaches most in chartSteps steps.
func roundStep(most int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, factor := range []int64{1, 2, 5} {
			if power*factor*chartSteps >= most {
				return power * factor
			}
		}
	}
}

func drawTrend(days []triage.Day) (drawn chart) {
	var most int64
	for _, day := range days {
		var total int64
		for _, count := range day.Found {
			total += count
		}
		most, drawn.total = max(most, total), drawn.total+total
	}
	step := roundStep(most)
	scale := float64(chartBase-chartTop) / float64(step*chartSteps)
	for i := range int64(chartSteps + 1) {
		drawn.ticks = append(drawn.ticks, tick{chartBase - float64(i*step)*scale, views.Number(i * step)})
	}
	width, labelEvery := 100/float64(len(days)), (len(days)+4)/5
	for i, day := range days {
		one := column{x: float64(i) * width, width: width}
		if (len(days)-1-i)%labelEvery == 0 {
			one.label = day.Date.Format("2 Jan")
		}
		var counts []string
		y := float64(chartBase)
		for _, severity := range chartedSeverities() {
			if count := day.Found[severity]; count > 0 {
				height := float64(count) * scale
				y -= height
				one.bars = append(one.bars, bar{y, max(height-1, 1), views.SeverityTone(severity)})
				counts = append(counts, views.Number(count)+" "+severity.String())
			}
		}
		if counts == nil {
			counts = []string{"none"}
		}
		one.hint = day.Date.Format("2 January: ") + strings.Join(counts, ", ")
		drawn.columns = append(drawn.columns, one)
	}
	return drawn
}
