package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"

	"github.com/mnemowatch/mnemowatch/handlers"
	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// documentRequest is one way to send a document. The others are a multipart form, and the file itself as the body.
type documentRequest struct {
	Name          string `json:"name,omitempty" doc:"Its file name. A document of the same name is updated."`
	Content       string `json:"content,omitempty" doc:"Its text."`
	ContentBase64 string `json:"content_base64,omitempty" doc:"Its bytes, for DOCX and PDF."`
	SourceID      string `json:"source_id,omitempty" doc:"The id to read and delete it by."`
}

type documentReply struct {
	Name         string            `json:"name"`
	Status       string            `json:"status" enum:"scanned,partly_scanned"`
	SourceID     string            `json:"source_id"`
	EntityPath   string            `json:"entity_path"`
	Entries      int64             `json:"entries"`
	Held         int64             `json:"held" doc:"Entries that policy keeps from agents."`
	Skipped      []string          `json:"skipped"`
	OpenFindings int64             `json:"open_findings"`
	Findings     []documentFinding `json:"findings" doc:"The hundred gravest."`
}

type documentFinding struct {
	ID           int64  `json:"id"`
	Category     string `json:"category"`
	Type         string `json:"type"`
	Severity     string `json:"severity"`
	Verification string `json:"verification"`
	Key          string `json:"key"`
	Excerpt      string `json:"excerpt"`
}

// MountSources mounts the routes that take documents, and imports from other machines.
func MountSources(a *API, imports *importer.Service) {
	const tag = "Sources"
	a.Raw(Route{Method: http.MethodPost, Path: V1 + "/documents", Permission: rbac.WriteMemory, Summary: "Scan and store a document", Tag: tag,
		Request: documentRequest{}, Response: documentReply{}, Query: []string{"name", "source_id", "user_partition"}},
		func(c echo.Context, p rbac.Principal) error {
			document, err := readDocument(c)
			if err != nil {
				return err
			}
			header := c.Request().Header
			caller := memory.Caller{Principal: p, AgentID: header.Get("X-AMFS-Agent-Id"), Partition: c.QueryParam("user_partition")}
			scanned, err := imports.AddDocument(c.Request().Context(), caller, document)
			if err != nil {
				return err
			}
			return c.JSON(http.StatusOK, documentReplyOf(scanned))
		})
	Register(a, Route{Method: http.MethodPost, Path: V1 + importer.KnownRoute, Permission: rbac.WriteMemory, Summary: "Say what is imported of a source, for import --server", Tag: tag},
		func(ctx context.Context, p rbac.Principal, in *struct{ Body importer.Source }) (*Reply[importer.Known], error) {
			known, err := imports.Known(ctx, p, in.Body)
			return &Reply[importer.Known]{Body: known}, err
		})
	a.Raw(Route{Method: http.MethodPost, Path: V1 + importer.EventsRoute, Permission: rbac.WriteMemory, Summary: "Take records from import --server", Tag: tag, Response: importer.Stored{}},
		func(c echo.Context, p rbac.Principal) error {
			body, err := handlers.ReadBody(c)
			if err != nil {
				return err
			}
			stored, err := imports.Receive(c.Request().Context(), p, body)
			if err != nil {
				return err
			}
			return c.JSON(http.StatusOK, stored)
		})
}

func readDocument(c echo.Context) (document importer.Document, err error) {
	switch kind, _, _ := mime.ParseMediaType(c.Request().Header.Get(echo.HeaderContentType)); kind {
	case echo.MIMEMultipartForm:
		documents, err := handlers.ReadDocuments(c)
		if err != nil {
			return document, err
		} else if len(documents) > 1 {
			return document, fault.Invalid("file", "Send one file in each request.")
		}
		document = documents[0]
	default:
		if document.Content, err = handlers.ReadBody(c); err != nil {
			return document, err
		}
		// Only these two cannot be told by their content.
		document.Name = map[string]string{"text/html": ".html", "text/csv": ".csv"}[kind]
		if kind == echo.MIMEApplicationJSON && c.QueryParam("name") == "" && isDocumentRequest(document.Content) {
			document, err = unwrapDocument(document.Content)
		}
	}
	document.Name, document.SourceID = cmp.Or(c.QueryParam("name"), document.Name), cmp.Or(document.SourceID, c.QueryParam("source_id"))
	return document, err
}

// isDocumentRequest tells a request from a JSON document, none of whose fields may go unscanned.
func isDocumentRequest(body []byte) (hasContent bool) {
	gjson.ParseBytes(body).ForEach(func(name, _ gjson.Result) bool {
		content := name.Str == "content" || name.Str == "content_base64"
		known := content || name.Str == "name" || name.Str == "source_id"
		hasContent = known && (hasContent || content)
		return known
	})
	return hasContent
}

func unwrapDocument(body []byte) (importer.Document, error) {
	var request documentRequest
	if err := Unmarshal(body, &request); err != nil {
		return importer.Document{}, err
	}
	decoded, err := base64.StdEncoding.DecodeString(request.ContentBase64)
	if err != nil || len(decoded) > 0 && request.Content != "" {
		return importer.Document{}, fault.Invalid("content_base64", "Send either content, or content_base64 in standard base64.")
	}
	return importer.Document{Name: request.Name, SourceID: request.SourceID, Content: append(decoded, request.Content...)}, nil
}

func documentReplyOf(s *importer.Scanned) documentReply {
	reply := documentReply{Name: s.Name, Status: "scanned", SourceID: s.SourceID, EntityPath: s.EntityPath, Entries: s.Entries, Held: s.Held,
		Skipped: append([]string{}, s.Skipped...), OpenFindings: s.OpenFindings, Findings: []documentFinding{}}
	if len(s.Skipped) > 0 {
		reply.Status = "partly_scanned"
	}
	for _, f := range s.Findings {
		reply.Findings = append(reply.Findings, documentFinding{f.ID, string(f.Category), f.Type, f.Severity.String(), string(f.Verification), f.Key, f.Excerpt})
	}
	return reply
}
