// Package document extracts the text of HTML, DOCX and PDF files: what a reader sees, and what only
// a model would, such as hidden elements, comments and tracked deletions.
package document

import (
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
)

// WordBody is the member that makes a ZIP archive a DOCX file.
const WordBody = "word/document.xml"

// IsWordText reports whether a member of a DOCX file is XML, which WordText reads.
func IsWordText(member string) bool {
	return path.Ext(member) == ".xml" || path.Ext(member) == ".rels"
}

// WordText writes the text of one XML member of a DOCX file to out, a paragraph at a time.
func WordText(out *strings.Builder, member io.Reader) error {
	decoder := xml.NewDecoder(member)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			endParagraph(out)
			return nil
		}
		if _, malformed := errors.AsType[*xml.SyntaxError](err); malformed {
			return errors.New("the DOCX file is damaged")
		}
		if err != nil {
			return err
		}
		switch token := token.(type) {
		case xml.CharData:
			// White space with a line end is the XML's own indentation.
			if text := string(token); strings.TrimSpace(text) != "" || !strings.Contains(text, "\n") {
				out.WriteString(text)
			}
		case xml.Comment:
			paragraph(out, string(token))
		case xml.StartElement:
			wordElement(out, token)
		case xml.EndElement:
			// Word cuts a sentence into runs anywhere, so only these and other namespaces' elements end one.
			if name := token.Name; name.Local == "p" || !strings.Contains(name.Space, "wordprocessingml") && !strings.Contains(name.Space, "drawingml") {
				endParagraph(out)
			}
		}
	}
}

func wordElement(out *strings.Builder, element xml.StartElement) {
	switch element.Name.Local {
	case "br", "cr":
		out.WriteByte('\n')
	case "tab", "del", "ins", "fldChar":
		out.WriteByte(' ')
	case "noBreakHyphen":
		out.WriteByte('-')
	}
	external := slices.ContainsFunc(element.Attr, func(a xml.Attr) bool { return a.Value == "External" })
	for _, attribute := range element.Attr {
		if name := attribute.Name.Local; name == "descr" || name == "title" || name == "instr" || name == "Target" && external {
			paragraph(out, attribute.Value)
		}
	}
}

func paragraph(out *strings.Builder, text string) {
	if text = strings.TrimSpace(text); text != "" {
		endParagraph(out)
		out.WriteString(text)
		endParagraph(out)
	}
}

func endParagraph(out *strings.Builder) {
	for out.Len() > 0 && !strings.HasSuffix(out.String(), "\n\n") {
		out.WriteByte('\n')
	}
}
