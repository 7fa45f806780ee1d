package browser

import (
	"os"
	"path/filepath"

	"github.com/chromedp/chromedp"
)

const (
	// ScreenshotsVariable names a folder that Inspect saves pictures to.
	ScreenshotsVariable = "MNEMOWATCH_TEST_SCREENSHOTS"
	// AxeVariable names a copy of axe-core's axe.min.js, which Inspect checks accessibility with.
	AxeVariable = "MNEMOWATCH_TEST_AXE"
)

func wide() chromedp.Action[chromedp.Void] { return chromedp.EmulateViewport(1440, 900) }

// Inspect shows the page in light, in dark and on a narrow screen, and fails the test if it spills
// sideways. With the variables above it also saves NAME-light.png and its like, and runs axe-core.
func (b *Browser) Inspect(name string) {
	b.t.Helper()
	b.Until("true")
	theme := b.Eval("document.documentElement.dataset.theme")
	b.inspect(name+"-light", "light")
	b.inspect(name+"-dark", "dark")
	b.do("narrowing", chromedp.EmulateViewport(390, 844))
	b.inspect(name+"-narrow", "light")
	b.do("widening", wide())
	b.Eval("document.documentElement.dataset.theme = " + quote(theme))
}

func (b *Browser) inspect(name, theme string) {
	b.t.Helper()
	b.Eval("document.documentElement.dataset.theme = " + quote(theme))
	if b.Eval("document.documentElement.scrollWidth > document.documentElement.clientWidth") == "true" {
		b.t.Errorf("%s is wider than the screen", name)
	}
	if folder := os.Getenv(ScreenshotsVariable); folder != "" {
		b.screenshot(filepath.Join(folder, name+".png"))
	}
	if script := os.Getenv(AxeVariable); script != "" {
		b.checkAccessibility(name, script)
	}
}

func (b *Browser) screenshot(path string) {
	b.t.Helper()
	if b.Count("dialog[open], :popover-open") == 0 {
		// A window as tall as the page keeps what sticks to its edges in place.
		const tallest = 4000
		size := run(b, "measuring", chromedp.Evaluate[[3]int64](`[innerWidth, innerHeight, document.documentElement.scrollHeight]`))
		b.do("growing", chromedp.EmulateViewport(size[0], min(size[2], tallest)))
		defer b.do("shrinking", chromedp.EmulateViewport(size[0], size[1]))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.t.Fatal(err)
	}
	if err := os.WriteFile(path, run(b, "taking a screenshot", chromedp.CaptureScreenshot()), 0o644); err != nil {
		b.t.Fatal(err)
	}
}

func (b *Browser) checkAccessibility(name, script string) {
	b.t.Helper()
	source, err := os.ReadFile(script)
	if err != nil {
		b.t.Fatalf("%s: %v", AxeVariable, err)
	}
	if b.Eval("typeof axe") == "undefined" {
		run(b, "loading axe-core", chromedp.Evaluate[bool](string(source)+";true"))
	}
	for _, violation := range run(b, "running axe-core", chromedp.Evaluate[[]string](`axe.run({resultTypes: ["violations"], preload: false}).then((result) =>
		result.violations.map((v) => v.id + ": " + v.nodes[0].failureSummary + "\n" + v.nodes[0].html.slice(0, 200)))`, chromedp.EvalAwaitPromise)) {
		b.t.Errorf("%s: %s", name, violation)
	}
}
