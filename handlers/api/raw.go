package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/internal/amfs"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Caller is who a request acts as. The agent and session of a body, if given, come before the headers.
func Caller(c echo.Context, p rbac.Principal, agentID, sessionID string) memory.Caller {
	header := c.Request().Header
	return memory.Caller{
		Principal: p, AgentID: cmp.Or(agentID, header.Get("X-Amfs-Agent-Id")), SessionID: cmp.Or(sessionID, header.Get("X-Amfs-Session")),
		Partition: c.QueryParam("user_partition"),
	}
}

// answer writes JSON with values as they were written: with no escapes added.
func answer(c echo.Context, body any) error {
	c.Response().Header().Set(echo.HeaderContentType, echo.MIMEApplicationJSON)
	c.Response().WriteHeader(http.StatusOK)
	encoder := json.NewEncoder(c.Response())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(body)
}

// queryReader reads a raw route's query, and keeps the first fault.
type queryReader struct {
	echo.Context
	err error
}

func (q *queryReader) count(name string) int {
	number, err := strconv.Atoi(cmp.Or(q.QueryParam(name), "0"))
	if q.err == nil && (err != nil || number < 0) {
		q.err = fault.Invalid(name, "%s must be a whole number, 0 or more.", name)
	}
	return number
}

func (q *queryReader) flag(name string) bool {
	set, err := strconv.ParseBool(cmp.Or(q.QueryParam(name), "false"))
	if q.err == nil && err != nil {
		q.err = fault.Invalid(name, "%s must be true or false.", name)
	}
	return set
}

func (q *queryReader) time(name string) models.Time {
	at, err := amfs.ParseTime(name, q.QueryParam(name))
	q.err = cmp.Or(q.err, err)
	return at
}
