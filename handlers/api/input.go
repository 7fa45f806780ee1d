package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// maxProblems is how many of a request's faults one answer names.
const maxProblems = 5

// A body's JSON values cost far more memory than its bytes, and most of all where huma validates them.
const maxValues, maxValidatedValues = 1_000_000, 50_000

// Decode reads a raw route's JSON body into a struct. An empty body leaves it as it is.
func Decode(c echo.Context, into any) error {
	body, err := handlers.ReadBody(c)
	if err != nil || len(body) == 0 {
		return err
	}
	return Unmarshal(body, into)
}

// Unmarshal is json.Unmarshal with errors that name the place and never quote the input, which may
// be a secret.
func Unmarshal(body []byte, into any) error { return unmarshalUpTo(maxValues, body, into) }

func unmarshalUpTo(most int, body []byte, into any) error {
	if err := checkValues(most, body); err != nil {
		return err
	}
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), into)
	if err == nil || fault.From(err) != nil {
		return err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return fault.TooLarge("body", "The body is nested deeper than the JSON depth limit (--max-json-depth).")
		}
		return fault.New(http.StatusBadRequest, "The body is not valid JSON: the fault is at byte %d.", syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(mismatch.Field, "body")
		return fault.Invalid(field, "%s must be %s.", field, kindInWords(mismatch.Type))
	}
	return fault.Invalid("body", "A field of the body is badly formed. Write times like 2030-01-31T09:00:00Z.")
}

// checkValues counts a body's values by the punctuation before them, without decoding any.
func checkValues(most int, body []byte) error {
	if len(body) <= most {
		return nil
	}
	values, inString := 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			if values++; values > most {
				return fault.TooLarge("body", "The body holds more than %d JSON values. Send less at a time.", most)
			}
		}
	}
	return nil
}

func kindInWords(expected reflect.Type) string {
	switch expected.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number within range"
	}
	return "a whole number within range"
}

// Segments returns what a route's {rest...} matched, split at plain slashes and then decoded: a
// slash sent as %2F stays inside its segment.
func Segments(c echo.Context) []string {
	segments := strings.Split(c.Param("*"), "/")
	// Echo matches the decoded path unless decoding would lose something.
	if c.Request().URL.RawPath != "" {
		for i, segment := range segments {
			// The server has already refused bad escapes.
			segments[i], _ = url.PathUnescape(segment)
		}
	}
	return segments
}

// newProblem words huma's refusals, leaving out the values that it would repeat.
func newProblem(status int, message string, causes ...error) huma.StatusError {
	problem := &handlers.Problem{Status: status, Detail: message}
	switch status {
	case http.StatusRequestEntityTooLarge:
		problem.Detail, problem.Code = "The "+message+" (--max-request-bytes). Send less at a time.", "LIMIT_EXCEEDED"
	case http.StatusUnsupportedMediaType:
		problem.Detail = "Send the body as JSON, with Content-Type: application/json."
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		var faults []string
		for _, cause := range causes[:min(len(causes), maxProblems)] {
			if shown := fault.From(cause); shown != nil {
				faults = append(faults, shown.Message)
			} else if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				faults = append(faults, describe(detail))
			}
		}
		problem.Detail = cmp.Or(strings.Join(faults, " "), message)
	}
	return problem
}

func describe(detail *huma.ErrorDetail) string {
	// Unmarshal's messages are sentences already.
	if strings.HasSuffix(detail.Message, ".") && detail.Location == "body" {
		return detail.Message
	}
	// After a colon comes some parser's error, which quotes its input.
	message, _, _ := strings.Cut(detail.Message, ": ")
	return fmt.Sprintf("%s: %s.", strings.TrimPrefix(detail.Location, "body."), message)
}
