package connect

// Paragraphs finds the blocks of a text as an import would, joining those that a match runs across.
func Paragraphs(text string, matches []Span) (spans []Span) {
	for _, b := range mergeAcross(splitBlocks(text, ""), matches) {
		spans = append(spans, b.Span)
	}
	return spans
}
