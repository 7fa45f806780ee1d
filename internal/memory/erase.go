package memory

import (
	"bytes"
	"database/sql"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// Erase deletes up to database.MaxList versions of locked entries, and the entries that are left
// with no value. Where a version decided what agents get, a blank one takes its place, so that no
// older one comes back. Findings and reads are the caller's to remove; then it Reviews those kept.
func (s *Service) Erase(tx *database.Tx, entries []*models.Entry, versionIDs []int64) (dropped, kept []*models.Entry, err error) {
	const decides = "IN ('admitted', 'quarantined', 'gone')"
	var deciding []struct{ EntryID, Number int64 }
	err = tx.Raw(`SELECT entry_id, number FROM versions v WHERE id IN ? AND state `+decides+` AND NOT EXISTS
		(SELECT 1 FROM versions later WHERE later.entry_id = v.entry_id AND later.number > v.number AND later.state `+decides+`)`, versionIDs).Scan(&deciding).Error
	if err != nil {
		return nil, nil, err
	}
	vacated := map[int64]int64{}
	for _, v := range deciding {
		vacated[v.EntryID] = v.Number
	}
	if err := tx.Exec("DELETE FROM versions WHERE id IN ?", versionIDs).Error; err != nil {
		return nil, nil, err
	}
	var emptied []int64
	err = tx.Raw("DELETE FROM entries WHERE id IN ? AND NOT EXISTS (SELECT 1 FROM versions WHERE entry_id = entries.id AND state <> 'gone') RETURNING id",
		EntryIDs(entries)).Scan(&emptied).Error
	if err != nil {
		return nil, nil, err
	}
	var blanks []*models.Version
	var changed []Current
	for _, entry := range entries {
		if slices.Contains(emptied, entry.ID) {
			dropped, changed = append(dropped, entry), append(changed, Current{Item: Item{Entry: entry}})
			continue
		}
		entry.Revision++
		if kept = append(kept, entry); vacated[entry.ID] != 0 {
			entry.CurrentVersionID, entry.Quarantined = 0, false
			blanks, changed = append(blanks, s.blank(entry, vacated[entry.ID], tx.Now)), append(changed, Current{Item: Item{Entry: entry}})
		}
	}
	if err := tx.Exec("DELETE FROM versions WHERE entry_id IN ?", emptied).Error; err != nil {
		return nil, nil, err
	}
	if err := database.Insert(tx, blanks, ""); err != nil {
		return nil, nil, err
	}
	if err := database.Insert(tx, kept, overwriteEntry); err != nil {
		return nil, nil, err
	}
	return dropped, kept, s.Reindex(tx, changed)
}

// forgetPurgedPaths keeps a list that was read just before a purge from storing its path after it.
func forgetPurgedPaths(tx *database.Tx, lists []*models.ListRead) error {
	for _, list := range lists {
		path := list.EntityPath
		if path == "" {
			continue
		}
		first, _ := binary.Varint(list.VersionIDs)
		list.EntityPath = ""
		err := tx.Reader().Each("SELECT 1 FROM versions WHERE id = ?", []any{first}, func(*sql.Rows) error {
			list.EntityPath = path
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EntryIDs lists the ids of entries.
func EntryIDs(entries []*models.Entry) []int64 {
	ids := make([]int64, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return ids
}

func (s *Service) blank(entry *models.Entry, number int64, now models.Time) *models.Version {
	v := &models.Version{
		TenantID: entry.TenantID, EntryID: entry.ID, Number: number, State: models.Gone, MemoryType: MemoryTypes()[0], Shared: true,
		AgentID: models.RemediationAgent, WrittenAt: now, StoredAt: now, Value: []byte("null"), Digest: s.digest(entry.Address, nil),
	}
	v.SourceID = DigestSource(v)
	s.Sign(Item{entry, v})
	return v
}

// Excise rewrites a version of a locked entry without a secret: the pieces that are or hold it go,
// and strike takes it out of JSON where it was never sealed. The caller then Reviews the entry.
func (s *Service) Excise(tx *database.Tx, item Item, holds func(seal.Piece) bool, strike func(json []byte) []byte) error {
	v, intact := item.Version, s.Intact(item)
	// What was altered from outside cannot be opened or signed: it loses all its originals.
	var pieces []seal.Piece
	if intact {
		var err error
		if pieces, err = s.Pieces(item); err != nil {
			return err
		}
	}
	kept, credentials := slices.DeleteFunc(slices.Clone(pieces), holds), []string{""}
	for _, piece := range pieces {
		if !holds(piece) {
			credentials = append(credentials, s.Credential(v.TenantID, piece.Value))
			continue
		}
		mask := detectors.Mask(piece.Type, "purged")
		v.Value = bytes.ReplaceAll(v.Value, []byte(piece.Placeholder), []byte(mask))
		for i := range kept {
			kept[i].Raw = strings.ReplaceAll(kept[i].Raw, piece.Placeholder, mask)
		}
	}
	v.Value, v.Extras, v.Sealed = strike(v.Value), strike(v.Extras), s.sealer.Encrypt(kept, item.Entry.String())
	if intact {
		// The old digest would confirm a guess at the secret, and its tombstone withholds the version.
		unnamed := v.SourceID == DigestSource(v)
		original, _ := seal.Reveal(v.Value, kept, seal.NoLimit)
		if v.Digest = s.digest(item.Entry.Address, original); unnamed {
			v.SourceID = DigestSource(v)
		}
		s.Sign(item)
	}
	if err := database.Insert(tx, []*models.Version{v}, database.Overwriting("source_id", "digest", "signature", "extras", "value", "sealed")); err != nil {
		return err
	}
	if err := tx.Exec("DELETE FROM credential_copies WHERE entry_id = ? AND version_id = ? AND credential NOT IN ?", v.EntryID, v.ID, credentials).Error; err != nil {
		return err
	}
	if err := tx.Run("UPDATE entries SET revision = revision + 1 WHERE id = ?", v.EntryID); err != nil || item.current() == nil || !intact {
		return err
	}
	return s.Reindex(tx, []Current{{Item: item}})
}
