package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A fileState is a file while it is compared with what was imported from it.
type fileState struct {
	models.OriginFile
	// stamp is saved only once all of the file is.
	stamp, sourceID string
	closed, refused bool

	// earlier are its records from before, of which unmatched have no key and have not been seen yet.
	earlier   []*tracked
	unmatched int
	bySlot    map[int64]*tracked
	byDigest  map[int64][]*tracked
	// copies counts the uses of a key, so that numbering them takes no search.
	copies map[int64]int

	// strangers have no key and new content: each is an insertion or an edit.
	strangers     []stranger
	strangerBytes int
	// shift is how many lines the last unchanged record has moved.
	shift int64
}

// A tracked record is an entry of the file, stored or about to be.
type tracked struct {
	models.OriginRecord
	// seen says that this reading has met it, and shown that it has met its current value.
	seen, shown bool
	// waiting is its part of the batch, if it has one.
	waiting *change
}

func (f *fileState) know(t *tracked) {
	f.earlier, f.bySlot[t.Slot] = append(f.earlier, t), t
	if t.ByContent {
		f.byDigest[t.Digest] = append(f.byDigest[t.Digest], t)
	}
	if t.editable() {
		f.unmatched++
	}
}

func (f *fileState) unseen(keep func(*tracked) bool) []*tracked {
	return slices.DeleteFunc(slices.Clone(f.earlier), func(t *tracked) bool { return t.seen || !keep(t) })
}

func (f *fileState) count(r *connect.Record) {
	if f.Store == "" || connect.IsGeneric(f.Store) && !connect.IsGeneric(r.Store) {
		f.Store = r.Store
	}
	if r.Past || r.Removed {
		return
	}
	if f.Entries++; r.Author != "" {
		f.Authored++
	}
	if r.Confidence != nil {
		f.Rated++
	}
}

func (f *fileState) pathOf(r *connect.Record) string {
	if r.Path == "" {
		return f.EntityPath
	}
	return f.EntityPath + "/" + r.Path
}

func (s *Service) digest(r *connect.Record) int64 {
	confidence := ""
	if r.Confidence != nil {
		confidence = strconv.FormatFloat(*r.Confidence, 'g', -1, 64)
	}
	return s.hash(r.Path, r.Value, confidence, r.MemoryType, strconv.FormatBool(r.Private))
}

func (s *session) slot(path, key string) int64 { return s.hash(s.fence, path, key) }

func (s *session) record(ctx context.Context, r *connect.Record) error {
	// Only those who may see the whole tenant may write to any path under any name.
	if !s.access.Can(rbac.Investigate) {
		r.Scope = ""
	}
	r.Author = cmp.Or(s.access.Agent, r.Author)
	s.file.count(r)
	if r.Key == "" {
		s.byContent(r)
		return nil
	}
	return s.byKey(ctx, r)
}

func (s *session) byKey(ctx context.Context, r *connect.Record) error {
	file, path, key, scope := s.file, s.file.pathOf(r), r.Key, int64(0)
	if r.Scope != "" {
		path, scope = r.Path, s.hash(r.Scope)
	}
	t, err := s.find(ctx, s.slot(path, key), scope)
	if err == nil && t.Scope != scope {
		path = r.Scope + "/" + path
		t, err = s.find(ctx, s.slot(path, key), scope)
	}
	for first := t.Slot; err == nil && t.seen && t.shown && !r.Past && !r.Removed; {
		key = file.nextCopy(first, r.Key)
		t, err = s.find(ctx, s.slot(path, key), scope)
	}
	if err != nil {
		return err
	}
	digest, writtenAt, isNew := s.digest(r), models.At(r.Time), t.Digest == 0
	t.seen, t.shown = true, t.shown || !r.Past && !r.Removed
	switch {
	case r.Removed:
		if !isNew && t.GoneAt == 0 && r.Number >= t.Number {
			s.drop(file, t)
		}
	case !isNew && r.Number <= t.Number && r.Past:
	case 0 < r.Number && r.Number < t.Number && t.FileID != file.ID && writtenAt <= t.WrittenAt:
		// An older copy of the store.
	case isNew, r.Number > t.Number, digest != t.Digest, t.GoneAt != 0:
		s.put(t, r, digest, path, key)
	default:
		s.keep(t, r)
	}
	return nil
}

func (f *fileState) nextCopy(slot int64, key string) string {
	if f.copies == nil {
		f.copies = map[int64]int{}
	}
	f.copies[slot]++
	return numbered(key, f.copies[slot]+1)
}

// find returns the record at a slot, which is new if there was none. One with a scope may have come
// from another file.
func (s *session) find(ctx context.Context, slot, scope int64) (t *tracked, err error) {
	if t = s.file.bySlot[slot]; t != nil {
		return t, nil
	}
	if t = s.batch.scoped[slot]; t != nil {
		t.seen, t.shown = false, false
	} else if t = (&tracked{OriginRecord: models.OriginRecord{Slot: slot, Scope: scope}}); scope != 0 {
		err = s.eachRecord(ctx, "slot = ? AND scope <> 0", slot, func(stored *tracked) { t = stored })
	}
	s.file.bySlot[slot] = t
	return t, err
}

// Strangers past these bounds are taken as insertions.
const (
	maxStrangers     = 20_000
	maxStrangerBytes = 32 << 20
)

func (s *session) byContent(r *connect.Record) {
	file, digest := s.file, s.digest(r)
	switch same := file.byDigest[digest]; {
	case len(same) > 0:
		t := same[0]
		if t.seen, file.byDigest[digest] = true, same[1:]; t.editable() {
			file.unmatched--
		}
		if t.GoneAt != 0 {
			s.put(t, r, digest, "", "")
			return
		}
		file.shift = int64(r.Line) - t.Line
		s.keep(t, r)
	case file.unmatched > 0 && len(file.strangers) < maxStrangers && file.strangerBytes < maxStrangerBytes:
		file.strangers = append(file.strangers, stranger{r, digest, int64(r.Line) - file.shift})
		file.strangerBytes += len(r.Value)
	default:
		s.insert(r, digest)
	}
}

// insert makes an entry for a record with no key. It is named after what it first said.
func (s *session) insert(r *connect.Record, digest int64) {
	path, name := s.file.pathOf(r), fmt.Sprintf("%s%08x", slug(r.Title), uint64(digest)>>32)
	key, first := name, s.slot(path, name)
	slot := first
	for s.file.bySlot[slot] != nil {
		key = s.file.nextCopy(first, name)
		slot = s.slot(path, key)
	}
	t := &tracked{OriginRecord: models.OriginRecord{Slot: slot, ByContent: true}, seen: true, shown: true}
	s.file.bySlot[slot] = t
	s.put(t, r, digest, path, key)
}

// slug gives the first few words of a title, each followed by a dash.
func slug(title string) string {
	const longest = 40
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(title, isSeparator) {
		if out.Len()+len(word) > longest {
			break
		}
		out.WriteString(strings.ToLower(word) + "-")
	}
	return out.String()
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func revisionOf(r *connect.Record) memory.Revision {
	revision := memory.Revision{
		Value: []byte(r.Value), Confidence: r.Confidence, MemoryType: r.MemoryType, Shared: new(!r.Private),
		AgentID: r.Author, SessionID: r.Session, WrittenAt: min(models.At(r.Time), models.Now()),
	}
	switch r.Role {
	case "user":
		revision.Trust = models.TrustUser
	case "assistant":
		revision.Trust = models.TrustAssistant
	}
	return revision
}
