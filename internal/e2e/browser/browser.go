// Package browser drives a real Chromium through the dashboard for tests.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience is how long one step may take on a loaded machine.
const patience = 90 * time.Second

// A Browser is one tab. Each method waits for what it needs, and fails the test if it cannot.
// Selectors are CSS.
type Browser struct {
	t    *testing.T
	tab  context.Context
	base string
}

// Open starts Chromium for the server at base, until the test ends. It skips the test if there is
// no Chromium, and fails it on any script error or breach of the content security policy.
func Open(t *testing.T, base string) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("force-prefers-reduced-motion", true),
		// No name but the loopback's resolves, so nothing leaves the machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	messages, watched := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(watched)
		for message, err := range messages {
			if err != nil {
				return
			}
			if isFault(message) {
				t.Errorf("browser console: %s (%s)", message, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-watched
	})
	b := &Browser{t: t, tab: tab, base: base}
	b.do("starting Chromium", wide())
	return b
}

func findChromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("no Chromium: install it to run the browser tests")
	return ""
}

// isFault lets a refused request pass, as tests send bad input on purpose.
func isFault(message chromedp.ConsoleMessage) bool {
	// htmx logs these when a keystroke cancels a request. One that fails also logs htmx:sendError.
	if strings.HasPrefix(message.Text, "htmx:sendAbort") || strings.HasPrefix(message.Text, "htmx:afterRequest") {
		return false
	}
	refused := strings.Contains(message.Text, "status of 4") || strings.Contains(message.Text, "Status Error Code 4")
	return message.IsException() || message.Type == chromedp.ConsoleError && (!refused || strings.Contains(message.URL, "/static/"))
}

func run[T any](b *Browser, doing string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.fail(doing, err)
	}
	return result
}

func (b *Browser) fail(doing string, err error) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, 5*time.Second)
	defer cancel()
	shown, _ := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 3000)`))
	b.t.Fatalf("%s: %v\nThe browser shows %s", doing, err, shown)
}

func (b *Browser) do(doing string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, doing, chromedp.Steps(steps...))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// Until waits for a JavaScript expression to be true, on this page or one that replaces it.
func (b *Browser) Until(expression string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience/2)
	defer cancel()
	check := chromedp.Evaluate[bool](`document.readyState === "complete" && !document.querySelector(".htmx-settling") && Boolean(` + expression + `)`)
	for {
		if met, _ := chromedp.Run(ctx, check); met {
			return
		}
		if ctx.Err() != nil {
			b.fail("waiting for "+expression, ctx.Err())
		}
		time.Sleep(25 * time.Millisecond)
	}
}

// Visit loads a path of the server, or a whole URL.
func (b *Browser) Visit(address string) {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.base + address
	}
	b.do("visiting "+address, chromedp.Navigate(address))
}

// SignIn goes through the sign-in form.
func (b *Browser) SignIn(email, password string) {
	b.t.Helper()
	b.Visit("/login")
	b.Fill("[name=email]", email)
	b.Fill("[name=password]", password)
	b.Loads(func() { b.Press("\r") })
}

// Loads runs steps that lead to another page, and waits for that page.
func (b *Browser) Loads(steps func()) {
	b.t.Helper()
	b.Eval(`window.leaving = true`)
	steps()
	b.Until(`!window.leaving`)
}

// Eval runs JavaScript in the page and returns its result as text.
func (b *Browser) Eval(expression string) string {
	b.t.Helper()
	return run(b, "evaluating "+expression, chromedp.Evaluate[string]("String("+expression+")"))
}

// find is JavaScript for the first visible match whose text holds words. An open dialog hides the
// rest of the page, as it does from a person.
func find(selector, words string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() &&
		([...document.querySelectorAll("dialog:modal")].at(-1) ?? document).contains(e) && e.textContent.includes(%s))`, quote(selector), quote(words))
}

// Click clicks the first visible match with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.click(find(selector, ""))
}

// ClickText clicks the first visible button, link or label outside the sidebar that holds the words.
func (b *Browser) ClickText(words string) {
	b.t.Helper()
	b.click(find(":is(button, a, summary, label):not(.sidebar nav *, .sr-only)", words))
}

func (b *Browser) click(element string) {
	b.t.Helper()
	b.Until(element)
	at := run(b, "finding "+element, chromedp.Evaluate[[2]float64](`((e) => {
		e.scrollIntoView({block: "center", inline: "nearest"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+element+`)`))
	b.do("clicking "+element, chromedp.MouseClickXY(at[0], at[1]))
}

// Fill sets a text field or a select, and leaves the focus in it.
func (b *Browser) Fill(selector, value string) {
	b.t.Helper()
	b.Until(find(selector, ""))
	b.Eval(`((e) => {
		e.focus();
		e.value = ` + quote(value) + `;
		for (const type of ["input", "keyup", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
	})(` + find(selector, "") + `)`)
}

// Press types keys; "\r" is Enter and "\x1b" Escape.
func (b *Browser) Press(keys string) {
	b.t.Helper()
	b.do("pressing "+keys, chromedp.KeyEvent(keys))
}

// Upload chooses files in a file input.
func (b *Browser) Upload(selector string, paths ...string) {
	b.t.Helper()
	b.do("choosing files", chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

// See waits until the page shows the words.
func (b *Browser) See(words string) {
	b.t.Helper()
	b.Until(`document.body.innerText.includes(` + quote(words) + `)`)
}

// Text is the text of the first visible match.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	b.Until(find(selector, ""))
	return strings.TrimSpace(b.Eval(find(selector, "") + ".textContent"))
}

// Count is how many elements match now.
func (b *Browser) Count(selector string) int {
	b.t.Helper()
	return run(b, "counting "+selector, chromedp.Evaluate[int](`document.querySelectorAll(`+quote(selector)+`).length`))
}

// HTML is the whole page as it stands.
func (b *Browser) HTML() string {
	b.t.Helper()
	return b.Eval("document.documentElement.outerHTML")
}

// Location is the page's path and query.
func (b *Browser) Location() string {
	b.t.Helper()
	return b.Eval("location.pathname + location.search")
}
