// Package fault holds the errors that are safe to show to a caller. Doors show any other error as
// an internal one, with no detail.
package fault

import (
	"errors"
	"fmt"
	"net/http"
)

// An Error says what the caller did wrong, or why the request cannot be met.
type Error struct {
	// Status is the HTTP status that fits.
	Status int
	// Code is set where a program would branch on it.
	Code string
	// Field names the input at fault, so that a form can show the message beside it.
	Field   string
	Message string
}

func (e *Error) Error() string { return e.Message }

// WithCode sets the error's code.
func (e *Error) WithCode(code string) *Error {
	e.Code = code
	return e
}

// New makes an error with any status.
func New(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid reports bad input. The message should name the field too.
func Invalid(field, format string, args ...any) *Error {
	err := New(http.StatusUnprocessableEntity, format, args...)
	err.Field = field
	return err
}

// TooLarge reports input past a limit, which the message should name.
func TooLarge(field, format string, args ...any) *Error {
	err := Invalid(field, format, args...).WithCode("LIMIT_EXCEEDED")
	err.Status = http.StatusRequestEntityTooLarge
	return err
}

// NotFound reports that a thing does not exist, or is another tenant's.
func NotFound(thing string) *Error { return New(http.StatusNotFound, "No such %s.", thing) }

// Forbidden reports that the caller is known but not allowed.
func Forbidden(format string, args ...any) *Error { return New(http.StatusForbidden, format, args...) }

// Conflict reports that the state of things does not allow the request.
func Conflict(format string, args ...any) *Error { return New(http.StatusConflict, format, args...) }

// From returns the Error in err's chain, or nil.
func From(err error) *Error {
	shown, _ := errors.AsType[*Error](err)
	return shown
}
