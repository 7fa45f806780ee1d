package importer_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// A folder is files on disk and the store that they are imported into.
type folder struct {
	*coretest.Store
	t       testing.TB
	dir     string
	service *importer.Service
}

func newFolder(t testing.TB, store *coretest.Store) *folder {
	return &folder{store, t, filepath.Join(t.TempDir(), "notes"), importer.New(store.Core)}
}

func each(t *testing.T, test func(t *testing.T, f *folder)) {
	t.Parallel()
	coretest.Each(t, func(t *testing.T, store *coretest.Store) { test(t, newFolder(t, store)) })
}

func (f *folder) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) write(name, content string) {
	f.t.Helper()
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.check(os.WriteFile(f.path(name), []byte(content), 0o600))
}

func (f *folder) job(paths ...string) *importer.Import {
	if paths == nil {
		paths = []string{f.dir}
	}
	return &importer.Import{To: f.service.As(f.Admin), Paths: paths, Skipped: func(string) {}}
}

// imports runs an import, and checks how many entries, versions, gone entries and failures it counts.
func (f *folder) imports(want string, paths ...string) {
	f.t.Helper()
	s, err := f.job(paths...).Run(f.t.Context())
	f.check(err)
	if got := fmt.Sprintf("%d new, %d versions, %d gone, %d failed", s.Entries, s.Versions, s.Gone, s.Failures+s.Refused); got != want {
		f.t.Fatalf("got %s, want %s; %v\n%s", got, want, s.Refusals, strings.Join(f.histories(), "\n"))
	}
}

const nothing = "0 new, 0 versions, 0 gone, 0 failed"

// histories gives a line for each entry: its path and its versions.
func (f *folder) histories() (lines []string) {
	f.t.Helper()
	var last int64
	query := f.DB.Read(f.t.Context()).Table("entries").Joins("JOIN versions ON versions.entry_id = entries.id").Order("entries.id, number")
	f.check(memory.EachItem(query, func(item memory.Item) error {
		if item.Entry.ID != last {
			lines, last = append(lines, item.Entry.EntityPath+":"), item.Entry.ID
		}
		text := seal.Text(item.Version.Value)
		if item.Version.State == models.Gone {
			text = "gone"
		} else if item.Version.AgentID != "" {
			text += " by " + item.Version.AgentID
		}
		lines[len(lines)-1] += " [" + text + "]"
		return nil
	}))
	return lines
}

func (f *folder) open() (types []string) {
	f.t.Helper()
	f.check(f.DB.Read(f.t.Context()).Table("findings").Where("closed_at = 0").Order("type").Pluck("type", &types).Error)
	return types
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAnEditIsAVersionAndAMoveIsNothing(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		const owner, invoices, swapped = "- Mira owns the release.\n", "- The billing API is at https://pay.example.com/in.\n", "- The billing API is at https://pay.example.net/in.\n"
		f.write("MEMORY.md", "# Ops\n"+owner+invoices)
		f.imports("3 new, 3 versions, 0 gone, 0 failed")
		f.imports(nothing)
		f.write("MEMORY.md", "# Ops\r\n- Lunch is at noon.\r\n"+invoices+owner)
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		same(t, fmt.Sprint(f.open()), "[]")

		// The same size and time do not hide an edit.
		before, err := os.Stat(f.path("MEMORY.md"))
		f.check(err)
		f.write("MEMORY.md", "# Ops\r\n- Lunch is at noon.\r\n"+swapped+owner)
		f.check(os.Chtimes(f.path("MEMORY.md"), before.ModTime(), before.ModTime()))
		f.imports("0 new, 1 versions, 0 gone, 0 failed")
		same(t, len(f.open()), 1)

		f.write("MEMORY.md", "")
		f.imports("0 new, 0 versions, 4 gone, 0 failed")
		f.write("MEMORY.md", "# Ops\n"+invoices)
		f.imports("0 new, 2 versions, 0 gone, 0 failed")
		same(t, f.histories()[2], fmt.Sprintf("notes/MEMORY.md: [%s] [%s] [gone] [%[1]s]", strings.TrimSpace(invoices), strings.TrimSpace(swapped)))
	})
}

func TestEntriesFollowAnyRunOfEdits(t *testing.T) {
	f, random := newFolder(t, coretest.Open(t, dbtest.SQLite(t))), rand.New(rand.NewPCG(1, 2))
	var lines []string
	for range 60 {
		for range 1 + random.IntN(4) {
			line, at := fmt.Sprintf("- item %d is on shelf %d", random.IntN(6), random.IntN(3)), random.IntN(len(lines)+1)
			if lines = slices.Insert(lines, at, line); random.IntN(2) == 0 {
				at = random.IntN(len(lines))
				lines = slices.Delete(lines, at, min(len(lines), at+1+random.IntN(2)))
			}
		}
		f.write("list.md", strings.Join(lines, "\n"))
		_, err := f.job().Run(t.Context())
		f.check(err)
		items, err := memory.Items(f.DB.Read(t.Context()).Table("entries").Joins(memory.JoinCurrent))
		f.check(err)
		var current []string
		for _, item := range items {
			current = append(current, seal.Text(item.Version.Value))
		}
		same(t, slices.Sorted(slices.Values(current)), slices.Sorted(slices.Values(lines)))
	}
}

func TestOnlyASourceThatWasReadResolvesFindings(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		f.write("a.md", "The release job signs in with "+fake.New(1).Value("github_token"))
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		f.write("a.md", "\x1f\x8b\x08\x00 damaged")
		f.imports("0 new, 0 versions, 0 gone, 1 failed")
		f.write("a.md", strings.Repeat("\x00\x01\x02\xff", 100))
		f.imports(nothing)
		f.check(os.RemoveAll(f.dir))
		f.imports("0 new, 0 versions, 0 gone, 2 failed", f.dir, f.dir+"-typo")
		same(t, f.open(), []string{"github_token"})
		sources, err := f.service.Sources(t.Context(), f.Admin)
		f.check(err)
		if len(sources) != 1 || !sources[0].Incomplete() {
			t.Errorf("%+v", sources)
		}
		f.write("b.md", "Other words.")
		f.imports("1 new, 1 versions, 1 gone, 0 failed")
		same(t, fmt.Sprint(f.open()), "[]")
	})
}

func TestSecretsAreNeitherCutNorKeptInNames(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		token, key := fake.New(2).Value("github_token"), fake.New(2).Value("private_key")
		lines := strings.Split(key, "\n")
		f.write(token+".md", "# "+token+"\n\nText.\n\n"+lines[0]+"\n\n"+strings.Join(lines[1:], "\n"))
		f.write("log.jsonl", `{"id":"m","memory":"x","user_id":"`+token+`"}`)
		_, err := f.job().Run(t.Context())
		f.check(err)
		same(t, f.open(), []string{"github_token", "github_token", "private_key"})
		for _, table := range []string{"entries", "versions", "origins", "origin_files", "origin_records"} {
			var rows []map[string]any
			f.check(f.DB.Read(t.Context()).Table(table).Find(&rows).Error)
			if dump := strings.ToLower(fmt.Sprintf("%s", rows)); strings.Contains(dump, strings.ToLower(token[4:24])) || strings.Contains(dump, strings.ToLower(lines[2])) {
				t.Errorf("%s holds a secret", table)
			}
		}
	})
}

func amfs(version int, agent, value string) string {
	return fmt.Sprintf(`{"entity_path":"ops","key":"day","version":%d,"value":%q,"provenance":{"agent_id":%q,"written_at":"2026-01-0%[1]dT09:00:00Z"}}`, version, value, agent)
}

func TestAMFSKeepsVersionsAndAuthorsHoweverTheyArrive(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		const entry = ".amfs/default/ops/day/"
		f.write(entry+"v001_current.json", amfs(1, "ann", "Tuesday"))
		f.write(entry+"v002_current.tmp", `{"entity_path":`)
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		f.check(os.Rename(f.path(entry+"v001_current.json"), f.path(entry+"v001_superseded.json")))
		f.write(entry+"v002_superseded.json", amfs(2, "bob", "Friday"))
		f.write(entry+"v003_current.json", amfs(3, "ann", "Tuesday"))
		f.imports("0 new, 2 versions, 0 gone, 0 failed")
		f.write("../old.json", `{"amfs_snapshot_version":"0.1.0","entries":[`+amfs(1, "ann", "Tuesday")+","+amfs(2, "bob", "Friday")+"]}")
		f.imports(nothing, f.path("../old.json"), f.dir)
		f.write(".amfs/staging/ops/day/v001_current.json", amfs(1, "cy", "Monday"))
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		same(t, f.histories(), []string{"ops: [Tuesday by ann] [Friday by bob] [Tuesday by ann]", "staging/main/ops: [Monday by cy]"})
	})
}

func TestHistoryTablesAreFollowed(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		f.write("history.db", "")
		db, err := sql.Open("sqlite", f.path("history.db"))
		f.check(err)
		defer db.Close()
		edit := func(rows string) {
			_, err := db.Exec("CREATE TABLE IF NOT EXISTS history (memory_id, old_memory, new_memory, event); INSERT INTO history VALUES " + rows)
			f.check(err)
		}
		edit("('m', NULL, 'tea', 'ADD')")
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		edit("('m', 'tea', 'milk', 'UPDATE'), ('m', 'milk', 'tea', 'UPDATE'), ('m', 'tea', NULL, 'DELETE')")
		f.imports("1 new, 3 versions, 1 gone, 0 failed")
		edit("('n', NULL, 'jam', 'ADD')")
		f.imports("1 new, 1 versions, 0 gone, 0 failed")
		same(t, f.histories(), []string{"notes/history.db: [tea] [milk] [tea] [gone]", "notes/history.db/deleted: [tea]", "notes/history.db: [jam]"})

		leak := "'Deploys with " + fake.New(4).Value("github_token") + "'"
		edit("('o', NULL, " + leak + ", 'ADD'), ('o', " + leak + ", 'Deploys by hand', 'UPDATE')")
		f.imports("2 new, 3 versions, 0 gone, 0 failed")
		same(t, f.open(), []string{"github_token"})
		_, err = db.Exec("PRAGMA secure_delete = ON; DELETE FROM history WHERE memory_id = 'o'; VACUUM")
		f.check(err)
		f.imports("0 new, 0 versions, 2 gone, 0 failed")
		same(t, f.open(), []string{})
	})
}

func TestAFileIsOneFileWhateverPathOrReaderReachesIt(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		f.write("a/memory.json", `[{"id":"m1","text":"Likes tea"},{"id":"m1","text":"Same id"}]`)
		f.write("b/memory.json", `[{"id":"m1","text":"Another file"}]`)
		f.imports("3 new, 3 versions, 0 gone, 0 failed", f.path("a/memory.json"), f.path("b/memory.json"))
		f.imports(nothing)
		f.write("a/memory.json", `[{"id":"m1","memory":"Likes tea"}]`)
		f.imports("0 new, 1 versions, 1 gone, 0 failed")
		same(t, f.histories()[2], `memory.json (2): [{"id":"m1","text":"Another file"}]`)
	})
}

func TestJSONThatIsCutShortResolvesNothing(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		first := `[{"id":"m1","memory":"Likes tea"},`
		whole := first + `{"id":"m2","memory":"Deploys with ` + fake.New(3).Value("github_token") + `"}]`
		for _, content := range []string{whole, whole[:len(first)+9], first, whole} {
			f.write("memory.json", content)
			_, err := f.job().Run(t.Context())
			f.check(err)
			same(t, f.open(), []string{"github_token"})
		}
	})
}

func TestLongFilesCrossBatches(t *testing.T) {
	each(t, func(t *testing.T, f *folder) {
		var log strings.Builder
		for i := range 2100 {
			fmt.Fprintf(&log, "{\"text\":\"line %d\"}\n", i%2000)
		}
		f.write("log.jsonl", log.String()+`{"text":"to`)
		f.imports("2101 new, 2101 versions, 0 gone, 0 failed")
		f.write("log.jsonl", log.String()+`{"text":"torn no more"}`)
		f.imports("0 new, 1 versions, 0 gone, 0 failed")
	})
}

func TestGitGivesHistoryAndAuthors(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("no git")
	}
	f := newFolder(t, coretest.Open(t, dbtest.SQLite(t)))
	commit := func(author, content string) {
		f.write("system/human.md", content)
		for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=" + author, "-c", "user.email=a@example.com", "commit", "-m", "Edit"}} {
			git := exec.Command("git", args...)
			git.Dir, git.Env = f.dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
			f.check(git.Run())
		}
	}
	commit("ann", "Releases go out on Tuesdays.\n\nThe build host runs Debian.\n")
	commit("bob", "Releases go out on Fridays.\n")
	f.imports("2 new, 3 versions, 1 gone, 0 failed")
	f.write("system/human.md", "Releases go out on Sundays.\n")
	f.imports("0 new, 1 versions, 0 gone, 0 failed")
	same(t, f.histories()[0], "notes/system/human.md: [Releases go out on Tuesdays. by ann] [Releases go out on Fridays. by bob] [Releases go out on Sundays.]")
}

func TestWatchImportsEachChange(t *testing.T) {
	f := newFolder(t, coretest.Open(t, dbtest.SQLite(t)))
	f.write("a.md", "First.")
	ctx, stop := context.WithCancel(t.Context())
	rounds, done := make(chan importer.Summary), make(chan error)
	go func() {
		done <- f.job().Watch(ctx, func(summary importer.Summary, _ error) {
			if summary.Versions+summary.Gone > 0 {
				rounds <- summary
			}
		})
	}()
	same(t, (<-rounds).Entries, 1)
	f.write("new/folder/b.md", "Second.")
	same(t, (<-rounds).Entries, 1)
	f.check(os.Remove(f.path("a.md")))
	same(t, (<-rounds).Gone, 1)
	stop()
	f.check(<-done)
}

// BenchmarkImport imports rows of 480 bytes, and then the same again.
func BenchmarkImport(b *testing.B) {
	const files, rowsEach = 100, 500
	words := strings.Fields("the release goes out after review of build notes and deploy plans for billing search service when tests pass on staging")
	for _, format := range []string{"jsonl", "md"} {
		random := rand.New(rand.NewPCG(1, 2))
		f := newFolder(b, coretest.Open(b, dbtest.SQLite(b)))
		for file := range files {
			var content strings.Builder
			for row := range rowsEach {
				note := fmt.Append(nil, "Note ", row)
				for len(note) < 450 {
					note = append(append(note, ' '), words[random.IntN(len(words))]...)
				}
				text := string(note)
				if format == "jsonl" {
					text = fmt.Sprintf(`{"id":"%d","text":%q}`, row, text)
				}
				content.WriteString(text + "\n\n")
			}
			f.write(fmt.Sprint(file, ".", format), content.String())
		}
		b.Run(format+"/first", func(b *testing.B) {
			for b.Loop() {
				f.Admin = f.In(models.DefaultName, fmt.Sprint("run", random.Int()))
				f.imports(fmt.Sprintf("%d new, %[1]d versions, 0 gone, 0 failed", files*rowsEach))
			}
			b.ReportMetric(float64(b.N*files*rowsEach)/b.Elapsed().Seconds(), "rows/s")
		})
		b.Run(format+"/again", func(b *testing.B) {
			for b.Loop() {
				f.imports(nothing)
			}
		})
	}
}
