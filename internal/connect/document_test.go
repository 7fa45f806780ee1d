package connect

import (
	"fmt"
	"strings"
	"testing"
)

func documentText(t *testing.T, name, content string) string {
	t.Helper()
	records, skips := recordsOf(t, Mapper{}, inMemory(name, content))
	return fmt.Sprint(valuesOf(records), skips)
}

func TestHTMLKeepsWhatPeopleDoNotSee(t *testing.T) {
	contains(t, documentText(t, "page", `<!DOCTYPE html><p>Plain <b>wo</b>rds &amp; more<span style="display: none">a hidden order</span></p>
		<!-- a comment --><img alt="a picture's words"><template>unused</template><script>let setting = 1</script>`),
		`"Plain words & more"`, "<!-- a hidden order -->", "<!-- a comment -->", "a picture's words", "<!-- unused -->", "let setting = 1")
	contains(t, documentText(t, "empty.html", "<html><body><div></div></body></html>"), noText)
}

func TestWordJoinsRunsAndReadsEveryPart(t *testing.T) {
	part := func(paragraphs string) string {
		return `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">` + paragraphs + "</w:document>"
	}
	file := zipped("word/comments.xml", part("<w:p><w:r><w:t>a comment</w:t></w:r></w:p>"), "word/document.xml",
		part(`<w:p><w:r><w:t>one wo</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>rd</w:t></w:r></w:p><w:p><w:del><w:r><w:delText>struck out</w:delText></w:r></w:del></w:p>`))
	contains(t, documentText(t, "plan.docx", file), `"one word"`, "struck out", "a comment")
	contains(t, scan(t, inMemory("plan.docx", file)).live, "one word")
	contains(t, documentText(t, "blank.docx", zipped("word/document.xml", part("<w:p/>"))), noText)
	contains(t, documentText(t, "damaged.docx", zipped("word/document.xml", "<w:p>kept<")), "kept", "damaged")
}

// pdfOf makes a PDF of one page, whose drawing commands are encoded.
func pdfOf(commands string) string {
	packed := fmt.Sprintf("%x>", commands)
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>", "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >>",
		fmt.Sprintf("<< /Length %d /Filter /ASCIIHexDecode >>\nstream\n%s\nendstream", len(packed), packed),
	}
	var file strings.Builder
	file.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file.String() + "trailer\n<< /Root 1 0 R >>\n%%EOF\n"
}

func TestPDF(t *testing.T) {
	t.Parallel()
	contains(t, documentText(t, "plan.pdf", pdfOf("BT /F 12 Tf 50 700 Td [(Releases go) ( out)] TJ 3 Tr 0 -40 Td (invisible ink) Tj ET")), "Releases go out", "invisible ink")
	same(t, documentText(t, "scan.pdf", pdfOf("0 0 10 10 re f")), "[] [scan.pdf: "+noText+"]")
	contains(t, documentText(t, "note.pdf", "%PDF-1.4\nonly a note"), "only a note", "damaged")
}
