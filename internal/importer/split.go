package importer

import "github.com/mnemowatch/mnemowatch/internal/connect"

// Split cuts a text between paragraphs, and never within what a detector finds. Each part but the
// last has at least the given size, and together they are the text.
func Split(text string, least int) (parts []string) {
	from := 0
	for _, paragraph := range connect.Paragraphs(text, matchSpans(text)) {
		if paragraph.Start-from >= least {
			parts, from = append(parts, text[from:paragraph.Start]), paragraph.Start
		}
	}
	return append(parts, text[from:])
}
