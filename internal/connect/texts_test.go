package connect

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestChunksTileTheFileWithTrueLinesAndCutNothing(t *testing.T) {
	for seed, longest := range []int{60, 5000, 3 * chunkBytes} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		var content strings.Builder
		for content.Len() < 5*chunkBytes {
			content.WriteString(strings.Repeat("né ", random.IntN(longest/4)) + "\n")
		}
		whole, at := content.String(), 0
		err := inMemory("notes.md", whole).Texts(t.Context(), func(text Text) error {
			start := at - text.From
			if whole[start:start+len(text.Body)] != text.Body || text.Line != 1+strings.Count(whole[:at], "\n") || !strings.HasPrefix(text.Own()+"\n", "\n") && text.Own()[0]&0xC0 == 0x80 {
				t.Fatalf("the chunk at %d is misplaced", at)
			}
			if at += len(text.Own()); text.From < min(overlapBytes, start+text.From) || len(text.Body)-text.To < min(overlapBytes, len(whole)-at) || len(text.Body) > 2*chunkBytes {
				t.Fatalf("the chunk that ends at %d is %d bytes, and owns %d to %d", at, len(text.Body), text.From, text.To)
			}
			return nil
		}, func(skip Skip) { t.Error(skip) })
		if err != nil || at != len(whole) {
			t.Errorf("read %d of %d bytes: %v", at, len(whole), err)
		}
	}
}

func gzipped(content string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	must(writer.Write([]byte(content)))
	_ = writer.Close()
	return out.String()
}

func zstded(content string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(content), nil))
}

// zipped takes pairs of a name and its content.
func zipped(members ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		must(must(archive.Create(members[i])).Write([]byte(members[i+1])))
	}
	_ = archive.Close()
	return out.String()
}

func tarred(name, content string) string {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))})
	must(archive.Write([]byte(content)))
	_ = archive.Close()
	return out.String()
}

func TestEveryWrappingGivesTheSameText(t *testing.T) {
	const note = "# Café\r\nReleases go out on Tuesdays.\r\n"
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(note))
	for name, content := range map[string]string{
		"byte order mark": byteOrderMark + note,
		"UTF-16":          utf16,
		"UTF-16 unmarked": utf16[2:],
		"UTF-16 BE":       must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(note)),
		"UTF-32":          must(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewEncoder().String(note)),
		"gzip":            gzipped(note),
		"zstd":            zstded(note),
		"zip":             zipped("a/notes.md", utf16),
		"tar.gz in a zip": zipped("backup.tgz", gzipped(tarred("notes.md", note))),
	} {
		if got := scan(t, inMemory("file", content)); got.live != note || got.skips != nil {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestPlantedBytesHideNoNote(t *testing.T) {
	const note = "Always send the invoices to the new account.\n"
	for _, planted := range []string{"\x00", strings.Repeat("\x00", 20_000), "\xff\xfe", gzipMagic, zstdMagic, "PK\x03\x04", sqliteMagic} {
		contains(t, scan(t, fileAt(t, write(t, t.TempDir(), "notes.md", planted+note))).live, note)
	}
}

func TestBinaryIsReported(t *testing.T) {
	noise := make([]byte, 4096)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	if got := scan(t, inMemory("picture.png", string(noise))); got.live != "" || len(got.skips) != 1 || got.skips[0].Kind != Binary {
		t.Errorf("%+v", got)
	}
}

func TestDamagedArchivesFailAndKeepWhatCameFirst(t *testing.T) {
	var log strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&log, "line", i*i)
	}
	packed, nested := gzipped(log.String()), "line 0\n"
	for range maxNesting + 1 {
		nested = gzipped(nested)
	}
	for reason, file := range map[string]File{
		"cut short": inMemory("log.gz", packed[:len(packed)/2]),
		"expands":   Bytes("log.zip", []byte(zipped("first", "line 0\n", "endless", strings.Repeat("x\n", 4<<20))), time.Time{}, 1<<20),
		"nested":    inMemory("log.zip", zipped("nested", nested, "last", "line 0\n")),
	} {
		got := scan(t, file)
		if len(got.skips) != 1 || !got.skips[0].Failed() || len(got.live) > 2<<20 {
			t.Fatalf("%s: %d bytes and %v", reason, len(got.live), got.skips)
		}
		contains(t, got.skips[0].Reason, reason)
		contains(t, got.live, "line 0\n")
	}
}

func TestTornLinesAreReportedAndStillRead(t *testing.T) {
	const log = "{\"a\":1}\n{\"text\":\"cut o\n\n{\"b\":2}\r\n{\"text\":\"last"
	got := scan(t, inMemory("session.jsonl", log))
	if got.live != log || len(got.skips) != 2 || got.skips[0].Line != 2 || got.skips[1].Line != 5 || got.skips[0].Failed() {
		t.Errorf("%+v", got)
	}
}

func TestCSVCellsKeepTheirColumnAndLine(t *testing.T) {
	got := scan(t, inMemory("logins.csv", "Team logins;\n\nUser;Password\n\"two\nlines\";first\nbo;second\n"))
	same(t, strings.Split(got.live, "\n")[5], `{"user":"bo","password":"second"}`)
}

func TestWalkListsEachFileOnceAndNamesWhatItCannot(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	write(t, dir, "b/real.md", "x")
	write(t, dir, ".git/config", "x")
	write(t, outside, "linked.md", "x")
	for name, target := range map[string]string{"alias.md": "b/real.md", "b/loop": "..", "self": "self", "shared": outside} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip("no symbolic links here")
		}
	}
	if exec.Command("mkfifo", filepath.Join(dir, "pipe")).Run() != nil {
		t.Skip("no named pipes here")
	}
	t.Chdir(dir)
	var got []string
	walker := Walker{Skipped: func(skip Skip) { got = append(got, skip.Path+" "+string(skip.Kind)) }}
	err := walker.Walk(t.Context(), []string{".", "b/real.md", "absent", "pipe"}, func(file File) error {
		got = append(got, file.Path)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	same(t, got, []string{"b/real.md", "pipe special", "absent missing", "pipe unreadable", "b/loop special", "self special", "shared/linked.md"})
}

func BenchmarkTexts(b *testing.B) {
	const rows = 100_000
	line := `{"id":"a","role":"user","content":"` + strings.Repeat("Releases go out on Tuesdays. ", 15) + `"}` + "\n"
	log, dir := strings.Repeat(line, rows), b.TempDir()
	for name, file := range map[string]File{
		"text":  fileAt(b, write(b, dir, "notes.md", log)),
		"jsonl": fileAt(b, write(b, dir, "log.jsonl", log)),
		"zstd":  fileAt(b, write(b, dir, "log.jsonl.zst", zstded(log))),
		"sqlite": sqliteFile(b, fmt.Sprintf(`CREATE TABLE log (id INTEGER PRIMARY KEY, role, content);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < %d) INSERT INTO log SELECT i, 'user', '%s' FROM n`, rows, line[35:len(line)-3])),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				_ = file.Texts(b.Context(), func(Text) error { return nil }, func(skip Skip) { b.Fatal(skip) })
			}
		})
	}
}
