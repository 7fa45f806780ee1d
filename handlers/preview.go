package handlers

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/govern"
	"github.com/mnemowatch/mnemowatch/views/governview"
)

// livePreview answers one step of a form's preview. The page asks for the next step with the
// counts so far, until a keystroke starts it over.
func livePreview(c echo.Context, subject governview.Subject, step func(govern.Pace) (*govern.Preview, error)) error {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(c.QueryParam(name), 10, 64)
		return max(n, 0)
	}
	pace := govern.Pace{Budget: govern.FirstStep, From: govern.Progress{Below: number("below"), Checked: number("checked"), Matches: number("matches")}}
	continued := pace.From.Below > 0
	if continued {
		pace.Budget = govern.LaterStep
	}
	preview, err := step(pace)
	switch problems := page.Problems(err); {
	case problems != nil && continued:
		// The form has changed, and its own preview is on the way.
		return c.NoContent(http.StatusNoContent)
	case problems != nil:
		return page.RenderStatus(c, http.StatusUnprocessableEntity, governview.NoPreview(subject, problems))
	case err != nil:
		return err
	case continued:
		return page.Render(c, governview.MorePreview(subject, preview))
	}
	return page.Render(c, governview.FirstPreview(subject, preview))
}

// formValues is the submitted form, which the router has parsed.
func formValues(c echo.Context) url.Values { return c.Request().PostForm }

// quarantineToConfirm counts the entries that a form would quarantine, unless the person has agreed.
func quarantineToConfirm(c echo.Context, count func() (int64, error)) (int64, error) {
	if c.FormValue("confirmed") != "" {
		return 0, nil
	}
	return count()
}
