package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	pdfTimeLimit = 2 * time.Minute
	// pdfMemoryPages is 512 MiB.
	pdfMemoryPages = 8192
	pdfTextLimit   = 64 << 20
)

// pdfReaders run PDFium as WebAssembly with no files and bounded memory, as PDFs come from anywhere.
func pdfReaders(config func() wazero.RuntimeConfig) func() (pdfium.Pool, error) {
	return sync.OnceValues(func() (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
			MaxTotal: 2, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
			RuntimeConfig: config().WithMemoryLimitPages(pdfMemoryPages).WithCloseOnContextDone(true).
				WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
		})
	})
}

// Compiling PDFium takes seconds, so it is interpreted until more than interpretedBytes have been read.
var (
	interpreted = pdfReaders(wazero.NewRuntimeConfigInterpreter)
	compiled    = pdfReaders(wazero.NewRuntimeConfig)
	bytesRead   atomic.Int64
)

const interpretedBytes = 32 << 10

// PDF returns the text of a PDF's pages, annotations and properties, and how many of its pages have
// no text of their own, as scanned ones do not.
func PDF(ctx context.Context, file io.ReadSeeker, size int64) (text string, blankPages int, err error) {
	readers := interpreted
	if bytesRead.Add(size) > interpretedBytes {
		readers = compiled
	}
	pool, err := readers()
	if err != nil {
		return "", 0, err
	}
	reader, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return "", 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, pdfTimeLimit)
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = reader.Kill() })
	pdf := pdfText{Pdfium: reader}
	err = pdf.read(file, size)
	if spare() {
		_ = reader.Close()
	} else if err != nil {
		err = fmt.Errorf("the PDF was not read within %v", pdfTimeLimit)
	}
	return pdf.out.String(), pdf.blankPages, err
}

type pdfText struct {
	pdfium.Pdfium
	document   references.FPDF_DOCUMENT
	out        strings.Builder
	blankPages int
}

func (p *pdfText) read(file io.ReadSeeker, size int64) error {
	opened, err := p.OpenDocument(&requests.OpenDocument{FileReader: file, FileReaderSize: size})
	if err != nil {
		return errors.New("the PDF is damaged or needs a password")
	}
	p.document = opened.Document
	pages, err := p.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: p.document})
	if err != nil {
		return err
	}
	var damaged error
	for index := range pages.PageCount {
		if p.out.Len() > pdfTextLimit {
			return fmt.Errorf("the PDF holds more than %d MiB of text; the rest was not read", pdfTextLimit>>20)
		}
		if p.page(requests.Page{ByIndex: &requests.PageByIndex{Document: p.document, Index: index}}) != nil && damaged == nil {
			damaged = fmt.Errorf("page %d of the PDF is damaged", index+1)
		}
	}
	for _, tag := range []string{"Title", "Subject", "Keywords", "Author"} {
		if property, err := p.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: p.document, Tag: tag}); err == nil {
			paragraph(&p.out, property.Value)
		}
	}
	return damaged
}

// PDFium writes U+0002 or U+FFFE for a hyphen at the end of a line.
func (p *pdfText) add(text string) {
	paragraph(&p.out, strings.NewReplacer("\r\n", "\n", "\x02", "-", "\ufffe", "-").Replace(text))
}

func (p *pdfText) page(page requests.Page) error {
	content, err := p.GetPageText(&requests.GetPageText{Page: page})
	if err != nil {
		return err
	}
	if strings.TrimSpace(content.Text) == "" {
		p.blankPages++
	}
	p.add(content.Text)
	annotations, err := p.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: page})
	if err != nil {
		return err
	}
	for index := range annotations.Count {
		note, err := p.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: page, Index: index})
		if err != nil {
			return err
		}
		for _, key := range []string{"Contents", "V"} {
			if value, err := p.FPDFAnnot_GetStringValue(&requests.FPDFAnnot_GetStringValue{Annotation: note.Annotation, Key: key}); err == nil {
				p.add(value.Value)
			}
		}
	}
	return nil
}
