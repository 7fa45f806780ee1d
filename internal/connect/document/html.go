package document

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var hidingStyle = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden|(?:opacity|font-size)\s*:\s*0(?:px|pt|r?em|%)?\s*(?:;|!|$)|(?:left|top|text-indent)\s*:\s*-\d{3}`)
})

// HTML returns a page's text. What the page hides from people is kept inside <!-- -->, so that
// detectors and analysts can tell, and the attributes that carry text follow their paragraph.
// worded is false if those attributes are all there is, as on a page of pictures.
func HTML(page string) (content string, worded bool) {
	root, err := html.ParseWithOptions(strings.NewReader(page), html.ParseOptionEnableScripting(false))
	if err != nil {
		// Nested too deeply to parse. The markup holds the same text.
		return page, true
	}
	var text pageText
	text.node(root)
	text.endBlock()
	for n := range root.Descendants() {
		worded = worded || (n.Type == html.TextNode || n.Type == html.CommentNode) && strings.TrimSpace(n.Data) != ""
	}
	return text.out.String(), worded
}

type pageText struct {
	out    strings.Builder
	asides []string
	hidden bool
}

func (p *pageText) node(n *html.Node) {
	switch n.Type {
	case html.TextNode:
		if strings.TrimSpace(n.Data) != "" {
			p.out.WriteString(n.Data)
		} else if p.out.Len() > 0 && !strings.HasSuffix(p.out.String(), "\n") {
			p.out.WriteByte(' ')
		}
	case html.CommentNode:
		p.asides = append(p.asides, "<!--"+n.Data+"-->")
	default:
		p.element(n)
	}
}

func (p *pageText) element(n *html.Node) {
	block, hides := isBlock(n.DataAtom), !p.hidden && isHidden(n)
	if block {
		p.endBlock()
	}
	if aside := textAttributes(n); aside != "" {
		p.asides = append(p.asides, aside)
	}
	into := p
	if hides {
		into = &pageText{hidden: true}
	}
	for child := range n.ChildNodes() {
		into.node(child)
	}
	if hides {
		into.endBlock()
		if text := strings.TrimSpace(into.out.String()); text != "" {
			p.asides = append(p.asides, "<!-- "+text+" -->")
		}
	}
	switch {
	case block:
		p.endBlock()
	case n.DataAtom == atom.Br:
		p.out.WriteByte('\n')
	case n.DataAtom == atom.Td, n.DataAtom == atom.Th:
		p.out.WriteByte(' ')
	}
}

func (p *pageText) endBlock() {
	endParagraph(&p.out)
	for _, aside := range p.asides {
		paragraph(&p.out, aside)
	}
	p.asides = nil
}

func isHidden(n *html.Node) bool {
	for _, a := range n.Attr {
		if a.Key == "hidden" || a.Key == "aria-hidden" && a.Val == "true" || a.Key == "style" && hidingStyle().MatchString(a.Val) {
			return true
		}
	}
	return n.DataAtom == atom.Template || n.DataAtom == atom.Noscript
}

// textAttributes lists an element's attributes, unless they are all short words about its layout.
func textAttributes(n *html.Node) string {
	var list []string
	telling := false
	for _, a := range n.Attr {
		list = append(list, a.Key+`="`+a.Val+`"`)
		switch a.Key {
		case "class", "id", "style", "lang", "dir", "role", "rel", "type", "charset", "width", "height", "align", "colspan", "rowspan", "aria-hidden":
			telling = telling || len(a.Val) > 19
		default:
			telling = telling || a.Val != "" || len(a.Key) > 19
		}
	}
	if !telling {
		return ""
	}
	return "<" + n.Data + " " + strings.Join(list, " ") + ">"
}

func isBlock(a atom.Atom) bool {
	switch a {
	case atom.P, atom.Div, atom.Li, atom.Tr, atom.Pre, atom.Blockquote, atom.Section, atom.Article, atom.Header, atom.Footer,
		atom.Nav, atom.Aside, atom.Main, atom.Dt, atom.Dd, atom.Title, atom.Script, atom.Style, atom.Caption, atom.Figcaption,
		atom.Option, atom.Textarea, atom.Summary, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return true
	}
	return false
}
