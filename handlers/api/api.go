// Package api holds the JSON routes, a file per feature, and describes them in /openapi.json.
package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/version"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Where the routes for agents and for the security team start.
const (
	V1       = "/api/v1"
	Security = V1 + "/pro/security"
)

// An API mounts JSON routes on a router.
type API struct {
	router *handlers.Router
	huma   huma.API
}

// A Route says where an operation is and who may call it.
type Route struct {
	Method string
	// Path writes a parameter as {id}. In a raw route a last {rest...} takes any number of segments.
	Path string
	// Permission is required: one of rbac's, handlers.Known or handlers.Public.
	Permission  rbac.Permission
	Summary     string
	Description string
	Tag         string
	// Status is that of success, if not 200 (or 204, with no body).
	Status int

	// The rest is for raw routes. Request and Response are values of the bodies' types, and Query
	// the names of parameters, for the description only.
	Request, Response any
	Query             []string
	// ProviderKey and ErrorBody are those of handlers.Guard.
	ProviderKey bool
	ErrorBody   func(status int, code, message string) any
}

// Reply is an operation's output when that is only a body.
type Reply[T any] struct{ Body T }

// New makes the API and mounts its description.
func New(router *handlers.Router) *API {
	huma.NewError = newProblem
	config := huma.DefaultConfig("mnemowatch", version.String())
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	config.AllowAdditionalPropertiesByDefault = true
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(body []byte, into any) error { return unmarshalUpTo(maxValidatedValues, body, into) }}
	// curl -d calls its JSON a form.
	config.Formats = map[string]huma.Format{echo.MIMEApplicationJSON: format, "json": format, echo.MIMEApplicationForm: format}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"bearer": {Type: "http", Scheme: "bearer"},
		"apiKey": {Type: "apiKey", In: "header", Name: "X-AMFS-API-Key"},
	}
	a := &API{router: router, huma: humaecho.NewV4(router.Echo, config)}
	a.Raw(Route{Method: http.MethodGet, Path: "/openapi.json", Permission: handlers.Public, Summary: "Describe the API", Tag: "Server"},
		func(c echo.Context, _ rbac.Principal) error { return c.JSON(http.StatusOK, a.huma.OpenAPI()) })
	return a
}

// Register mounts an operation whose input and output are huma's tagged structs. A body's field is
// required unless its tag has omitempty or omitzero.
func Register[In, Out any](a *API, route Route, handler func(context.Context, rbac.Principal, *In) (*Out, error)) {
	a.router.Declare(route.Method, route.pattern(), route.guard())
	operation := route.operation()
	// The router paces the client.
	operation.MaxBodyBytes, operation.BodyReadTimeout = a.router.Store.Limits.RequestBytes, -1
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handler(ctx, rbac.From(ctx), in)
		if err != nil {
			shown := handlers.Explain(ctx, err)
			return nil, &handlers.Problem{Status: shown.Status, Detail: shown.Message, Code: shown.Code}
		}
		return out, nil
	})
}

// Raw mounts a route that reads and writes for itself: for speed, for streams, or for an
// http.Handler by way of handlers.Plain.
func (a *API) Raw(route Route, handler handlers.Handler) {
	a.router.Handle(route.Method, route.pattern(), route.guard(), handler)
	operation := route.operation()
	for segment := range strings.SplitSeq(operation.Path, "/") {
		if name, ok := strings.CutPrefix(segment, "{"); ok {
			operation.Parameters = append(operation.Parameters, &huma.Param{Name: strings.TrimSuffix(name, "}"), In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	for _, name := range route.Query {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: name, In: "query", Schema: &huma.Schema{Type: huma.TypeString}})
	}
	if route.Request != nil {
		operation.RequestBody = &huma.RequestBody{Required: true, Content: a.content(route.Request, operation.OperationID+"-request")}
	}
	operation.Responses = map[string]*huma.Response{
		"200":     {Description: "OK", Content: a.content(route.Response, operation.OperationID+"-response")},
		"default": {Description: "Error", Content: a.content(handlers.Problem{}, "")},
	}
	a.huma.OpenAPI().AddOperation(&operation)
}

func (a *API) content(body any, name string) map[string]*huma.MediaType {
	if body == nil {
		return nil
	}
	return map[string]*huma.MediaType{echo.MIMEApplicationJSON: {Schema: a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeOf(body), true, name)}}
}

func (r Route) guard() handlers.Guard {
	return handlers.Guard{Permission: r.Permission, JSON: true, ProviderKey: r.ProviderKey, ErrorBody: r.ErrorBody}
}

// pattern is the path as Echo spells it.
func (r Route) pattern() string {
	path := r.Path
	if strings.HasSuffix(path, "...}") {
		path = path[:strings.LastIndex(path, "{")] + "*"
	}
	return strings.NewReplacer("{", ":", "}", "").Replace(path)
}

func (r Route) operation() huma.Operation {
	operation := huma.Operation{
		Method: r.Method, Path: strings.Replace(r.Path, "...}", "}", 1), Summary: r.Summary, Description: r.Description, DefaultStatus: r.Status,
	}
	operation.OperationID = huma.GenerateOperationID(r.Method, operation.Path, struct{}{})
	if r.Tag != "" {
		operation.Tags = []string{r.Tag}
	}
	if r.Permission != handlers.Public {
		scopes := []string{}
		if r.Permission != handlers.Known {
			scopes = append(scopes, string(r.Permission))
		}
		operation.Security = []map[string][]string{{"bearer": scopes}, {"apiKey": scopes}}
	}
	return operation
}
