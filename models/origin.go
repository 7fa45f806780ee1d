package models

import "gorm.io/gorm"

// OriginKind says how an outside store reaches us.
type OriginKind string

// The kinds of origin.
const (
	PathOrigin      OriginKind = "path"
	URLOrigin       OriginKind = "url"
	DocumentsOrigin OriginKind = "documents"
)

// An Origin is an outside store: a path or URL that was imported, or a namespace's documents.
type Origin struct {
	ID          int64
	TenantID    int64
	NamespaceID int64
	Generation  int64
	// Identity is a keyed hash of all that tells it from other origins.
	Identity string
	Kind     OriginKind
	// Host is the machine that sent it, or empty if the operator named it here.
	Host     string
	Location string
	// WriteBack has quarantines and reverts applied to its files.
	WriteBack bool
	ReadAt    Time
	// Skips says what could not be listed, and Failed that files may have been missed.
	Skips  JSON[[]string]
	Failed bool
}

// An OriginFile is one file of an origin, as it was last read.
type OriginFile struct {
	// ID is a keyed hash of where it is, so that overlapping origins share it.
	ID          int64
	TenantID    int64
	NamespaceID int64
	OriginID    int64
	// Ref is how the reader knows it.
	Ref string
	// EntityPath leads the paths of its entries.
	EntityPath string
	Location   string
	Store      string
	// Stamp is a keyed hash of its content, or empty if it must be read again.
	Stamp      string
	ModifiedAt Time
	// Of its Entries, Authored name who wrote them and Rated have a confidence.
	Entries, Authored, Rated int64
	Skips                    JSON[[]string]
	Failed, Gone             bool
}

// An OriginRecord ties an entry to its file. It holds none of its text, so it outlives a purge of the entry
// and keeps the same record from being imported again.
type OriginRecord struct {
	// ID is the entry's.
	ID     int64
	FileID int64
	// Slot, Digest and Scope are keyed hashes of the entry's address, of what was last read for it,
	// and of the scope in which its store gave it that address, if it did.
	Slot, Digest, Scope int64
	// ByContent marks a record that has no key in its store.
	ByContent bool
	// Deleted marks text that its store no longer serves, but that is still on disk.
	Deleted bool
	// Part and Line say where in the file it is.
	Part string
	Line int64
	// Number and WrittenAt are those of the last version that was read.
	Number    int64
	WrittenAt Time
	GoneAt    Time
}

// A WriteBack is the last attempt to apply an entry's quarantine or revert to its file.
type WriteBack struct {
	// ID is the entry's.
	ID       int64
	TenantID int64
	At       Time
	Done     bool
	// Problem says why it was not done, and is empty while it waits.
	Problem string
}

// Whereabouts says where the original of an imported entry is.
type Whereabouts struct {
	Origin *Origin
	File   *OriginFile
	Record *OriginRecord
	// WriteBack is nil if none was tried.
	WriteBack *WriteBack
}

// FindWhereabouts returns where an entry was imported from, or nil if it was not.
func FindWhereabouts(db *gorm.DB, tenantID, entryID int64) (*Whereabouts, error) {
	w := &Whereabouts{Record: &OriginRecord{}}
	found := db.Joins("JOIN origin_files f ON f.id = origin_records.file_id").Where("origin_records.id = ? AND f.tenant_id = ?", entryID, tenantID).Limit(1).Find(w.Record)
	if found.Error != nil || found.RowsAffected == 0 {
		return nil, found.Error
	}
	var err error
	if w.File, err = Get[OriginFile](db, tenantID, w.Record.FileID, "file"); err != nil {
		return nil, err
	}
	if w.Origin, err = Get[Origin](db, tenantID, w.File.OriginID, "source"); err != nil {
		return nil, err
	}
	var tried []*WriteBack
	if err = Of[WriteBack](db, tenantID).Where("id = ?", entryID).Find(&tried).Error; len(tried) > 0 {
		w.WriteBack = tried[0]
	}
	return w, err
}
