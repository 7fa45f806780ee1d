package handlers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers/page"
	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// statusClientLeft is logged for a request whose client hung up.
const statusClientLeft = 499

// A Problem is the JSON of an error.
type Problem struct {
	Detail string `json:"detail" doc:"What happened, and what to do."`
	Code   string `json:"code,omitempty" doc:"Set where a program would branch on it."`
	Status int    `json:"-"`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus returns the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// Explain returns what a request's caller may be told about err. If that is nothing, err goes in
// the request's line of the log.
func Explain(ctx context.Context, err error) *fault.Error {
	if shown := fault.From(err); shown != nil {
		return shown
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.TooLarge("", "The request is larger than the limit of %d bytes (--max-request-bytes). Send less at a time.", large.Limit)
	}
	// Echo's own messages can quote the request.
	if refused, ok := errors.AsType[*echo.HTTPError](err); ok && refused.Code < http.StatusInternalServerError {
		if refused.Code == http.StatusNotFound {
			return fault.New(refused.Code, "There is nothing at this address. Check its spelling.")
		}
		return fault.New(refused.Code, "%s.", http.StatusText(refused.Code))
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return fault.New(statusClientLeft, "The request was cancelled.")
	}
	shown := cmp.Or(database.Outage(err), fault.New(http.StatusInternalServerError, "Something went wrong on the server. Try again."))
	if traced, ok := ctx.Value(traceKey{}).(*trace); ok {
		traced.failure = err
		shown.Message += " The server's log has the cause under request " + traced.id + "."
	}
	return shown
}

// ReadBody reads a request's whole body. Its errors are the client's, and say so.
func ReadBody(c echo.Context) ([]byte, error) {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return nil, unreadable(err)
	}
	return body, nil
}

func unreadable(err error) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return err
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fault.New(http.StatusRequestTimeout, "The request arrived too slowly. Send it again.")
	}
	return fault.New(http.StatusBadRequest, "The request was cut short, is too long for a form, or is badly encoded. Send it again.")
}

func (r *Router) showError(err error, c echo.Context) {
	shown := Explain(c.Request().Context(), err)
	if c.Response().Committed {
		return
	}
	setRetryAfter(c, err)
	c.Response().Header().Del(echo.HeaderContentDisposition)
	c.Response().Header().Del(echo.HeaderContentType)
	// If this cannot be sent, nobody is left to tell.
	_ = r.sendError(c, shown)
}

func setRetryAfter(c echo.Context, err error) {
	if limited, ok := errors.AsType[access.RateError](err); ok {
		c.Response().Header().Set(echo.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(limited.RetryAfter.Seconds()))))
	}
}

func (r *Router) sendError(c echo.Context, shown *fault.Error) error {
	request, header, guard := c.Request(), c.Response().Header(), r.guardOf(c)
	unauthorized := shown.Status == http.StatusUnauthorized
	if guard.JSON || guard.Permission == "" && !page.IsPartial(c) && !strings.Contains(request.Header.Get(echo.HeaderAccept), echo.MIMETextHTML) {
		if unauthorized {
			header.Set(echo.HeaderWWWAuthenticate, `Bearer error="invalid_token"`)
		}
		if guard.ErrorBody != nil {
			return c.JSON(shown.Status, guard.ErrorBody(shown.Status, shown.Code, shown.Message))
		}
		return c.JSON(shown.Status, Problem{Detail: shown.Message, Code: shown.Code})
	}
	if guard.Permission == "" {
		// Someone who is signed in keeps their navigation.
		_, _ = r.visit(c)
	}
	if !unauthorized {
		return page.Error(c, shown.Status, shown.Message)
	}
	if page.IsPartial(c) {
		// A redirect would put the sign-in page inside the element being swapped.
		header.Set("HX-Redirect", "/login")
		return c.NoContent(shown.Status)
	}
	if request.Method != http.MethodGet || request.URL.RequestURI() == home {
		return c.Redirect(http.StatusSeeOther, "/login")
	}
	return c.Redirect(http.StatusSeeOther, "/login?next="+url.QueryEscape(request.URL.RequestURI()))
}
