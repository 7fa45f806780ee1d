package views

import (
	"cmp"

	"github.com/a-h/templ"
)

// An Option is one choice of a select.
type Option struct{ Value, Label string }

// Options makes a choice of each value, labelled with Label.
func Options[T ~string](values ...T) []Option {
	options := make([]Option, len(values))
	for i, value := range values {
		options[i] = Option{string(value), Label(value)}
	}
	return options
}

// Problems holds a form's error messages by field name. The empty name is the form as a whole.
type Problems map[string]string

// A Field is one labelled input. Only Name and Label are needed.
type Field struct {
	Name, Label, Value, Hint, Placeholder string
	// ID defaults to "field-" and the name. Set it where a page has two fields of one name.
	ID string
	// Type is an input's type, "text" by default.
	Type           string
	Problem        string
	Required, Mono bool
	Attrs          templ.Attributes
}

func (f Field) id() string { return cmp.Or(f.ID, "field-"+f.Name) }

func (f Field) attributes() templ.OrderedAttributes {
	attributes := templ.OrderedAttributes{{Key: "id", Value: f.id()}, {Key: "name", Value: f.Name}, {Key: "required", Value: f.Required}}
	add := func(wanted bool, name, value string) {
		if wanted {
			attributes = append(attributes, templ.KeyValue[string, any]{Key: name, Value: value})
		}
	}
	add(f.Placeholder != "", "placeholder", f.Placeholder)
	add(f.Mono, "class", "mono")
	add(f.Problem != "", "aria-invalid", "true")
	add(f.Problem != "" || f.Hint != "", "aria-describedby", f.id()+"-help")
	return append(attributes, f.Attrs.Items()...)
}

// DialogProps describes a dialog.
type DialogProps struct {
	ID, Title string
	// Open shows it at once: for one that htmx loads into #modal, or a form redrawn with problems.
	Open, Wide bool
}

// An Action is a button that posts to a URL.
type Action struct {
	Label, URL string
	// Class adds to "button": primary, danger, quiet, small.
	Class, Icon string
	// Confirm, if set, is asked first.
	Confirm string
}
