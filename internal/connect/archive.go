package connect

import (
	"archive/tar"
	"archive/zip"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/mnemowatch/mnemowatch/internal/connect/document"
)

// A file may expand to baseExpansion plus expansionRatio times its size.
const (
	baseExpansion  = 256 << 20
	expansionRatio = 100
	maxNesting     = 4
	// memberCost is charged for each member, so that empty ones are bounded too.
	memberCost = 4 << 10
)

var errExpansion = errors.New("expands past the limit for a file of its size, so the rest was not read; unpack it to read it all")

// metered charges what is read from source to the file's allowance.
type metered struct {
	source io.Reader
	*reading
}

func (m metered) Read(buffer []byte) (int, error) {
	if m.allowance <= 0 {
		return 0, errExpansion
	}
	n, err := m.source.Read(buffer)
	m.allowance -= int64(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, errExpansion) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("the compressed data is damaged or cut short (%w)", err)
}

const (
	gzipMagic = "\x1f\x8b\x08"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

func isCompressed(head string) bool {
	// A zstd file may open with a skippable frame, whose first byte varies.
	return strings.HasPrefix(head, gzipMagic) || strings.HasPrefix(head, zstdMagic) || len(head) > 10 &&
		(head[:3] == "BZh" && head[4:10] == "1AY&SY" || head[0]&0xf0 == 0x50 && head[1:4] == "\x2a\x4d\x18")
}

// expand gives use the content of a stream that isCompressed.
func (r *reading) expand(s *stream, use func(io.Reader) error) error {
	switch {
	case strings.HasPrefix(s.head, gzipMagic):
		content, err := gzip.NewReader(s.reader())
		if err != nil {
			return damaged(err)
		}
		return use(metered{content, r})
	case strings.HasPrefix(s.head, "BZh"):
		return use(metered{bzip2.NewReader(s.reader()), r})
	}
	content, err := zstd.NewReader(s.reader(), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return err
	}
	defer content.Close()
	return use(metered{content, r})
}

func (r *reading) compressed(at place, s *stream) error {
	if extension := path.Ext(at.name); slices.Contains([]string{".gz", ".zst", ".zstd", ".bz2"}, extension) {
		at.name = strings.TrimSuffix(at.name, extension)
	}
	return r.expand(s, func(content io.Reader) error {
		return r.content(at.within("decompressed"), content, chunkBytes)
	})
}

// member reads one file of an archive, and reports whether to go on to the next.
func (r *reading) member(archive place, name string, content io.Reader, size int64) bool {
	at := archive.within(name)
	at.name, at.member = name, true
	r.allowance -= memberCost
	err := r.content(at, content, size)
	r.report(at, err)
	return r.stop == nil && !errors.Is(err, errExpansion)
}

func (r *reading) tar(at place, s *stream) error {
	archive := tar.NewReader(s.reader())
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Metered, since a sparse member expands too.
		if header.FileInfo().Mode().IsRegular() && !r.member(at, header.Name, metered{archive, r}, header.Size) {
			return nil
		}
	}
}

func (r *reading) zip(at place, s *stream) error {
	return withSeekable(s, func(file seekable, size int64) error {
		archive, err := zip.NewReader(file, size)
		if err != nil {
			return errors.New("the ZIP archive is damaged or cut short")
		}
		members := archive.File
		if body := slices.IndexFunc(members, func(m *zip.File) bool { return m.Name == document.WordBody }); body >= 0 {
			members[0], members[body] = members[body], members[0]
			if members, err = r.word(at, members); err != nil {
				return err
			}
		}
		for _, member := range members {
			content, err := member.Open()
			if err != nil || member.Flags&1 != 0 {
				r.report(at.within(member.Name), errors.New("is encrypted or packed in an unknown way"))
				continue
			}
			more := member.FileInfo().IsDir() || r.member(at, member.Name, metered{content, r}, member.FileInfo().Size())
			_ = content.Close()
			if !more {
				break
			}
		}
		return nil
	})
}

// word reads the XML of a DOCX file as one text, and returns its other members.
func (r *reading) word(at place, members []*zip.File) (others []*zip.File, err error) {
	var text strings.Builder
	for _, member := range members {
		if !document.IsWordText(member.Name) {
			others = append(others, member)
			continue
		}
		content, err := member.Open()
		if err == nil {
			err = errors.Join(document.WordText(&text, metered{content, r}), content.Close())
		}
		if errors.Is(err, errExpansion) {
			return nil, errors.Join(err, r.extracted(at, text.String()))
		}
		r.report(at.within(member.Name), err)
		if member.Name == document.WordBody && text.Len() == 0 {
			r.skip(at.within("body"), Binary, 0, noText)
		}
	}
	return others, r.extracted(at, text.String())
}
