package purge

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/seal"
	"github.com/mnemowatch/mnemowatch/models"
)

// secretOf opens a credential, or returns "" if every copy was altered from outside.
func (s *Service) secretOf(tx *database.Tx, what subject) (secret string, err error) {
	errFound := errors.New("found")
	err = memory.EachItem(what.versions(tx.DB), func(item memory.Item) error {
		pieces, _ := s.store.Memory.Pieces(item)
		for _, piece := range pieces {
			if s.store.Memory.Credential(what.TenantID, piece.Value) == what.Credential {
				secret = piece.Value
				return errFound
			}
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return secret, nil
	}
	return "", err
}

// distinctive reports whether a secret is surely itself wherever it appears. A password such as
// "postgres" is one only where a detector said so.
func distinctive(secret string) bool {
	const mixed, long = 10, 20
	words := strings.ContainsFunc(secret, unicode.IsSpace)
	return len(secret) >= 2*long || !words && (len(secret) >= long || len(secret) >= mixed && strings.ContainsFunc(secret, unicode.IsDigit))
}

func (r *run) strikeSecret(text string) string {
	if !distinctive(r.Secret) {
		return text
	}
	return strings.ReplaceAll(text, r.Secret, detectors.Mask("secret", "purged"))
}

func (r *run) strikeSecretInJSON(value []byte) []byte {
	if !bytes.Contains(value, []byte(r.Secret)) && bytes.IndexByte(value, '\\') < 0 {
		return value
	}
	return strikeJSON(value, r.strikeSecret, nil)
}

func (r *run) exposedIn(value, extras []byte) bool {
	return !bytes.Equal(r.strikeSecretInJSON(value), value) || !bytes.Equal(r.strikeSecretInJSON(extras), extras)
}

// searchForSecret reads the tenant's next versions for the secret where it was never sealed, such
// as a password without its label. It compares here, so that the secret is in no query.
func (r *run) searchForSecret(ctx context.Context) (change, error) {
	rows, err := r.store.DB.Read(ctx).Raw("SELECT id, value, extras FROM versions WHERE id > ? AND tenant_id + 0 = ? ORDER BY id LIMIT ?",
		r.purge.Place.V.AfterVersionID, r.TenantID, readRows).Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var hits []int64
	var last int64
	full := false
	for count, size := 1, 0; !full && rows.Next(); count++ {
		var value, extras []byte
		if err := rows.Scan(&last, &value, &extras); err != nil {
			return nil, err
		}
		if size += len(value); r.exposedIn(value, extras) {
			hits = append(hits, last)
		}
		full = count == readRows || size > readBytes || len(hits) == stepRows
	}
	return func(tx *database.Tx) error {
		if r.purge.Place.V.AfterVersionID = last; !full {
			r.enter(models.Removing)
		}
		return r.excise(tx, hits)
	}, rows.Err()
}

// excise rewrites versions without the secret.
func (r *run) excise(tx *database.Tx, versionIDs []int64) error {
	items, err := memory.Items(tx.Table("versions JOIN entries ON entries.id = versions.entry_id").Where("versions.id IN ?", versionIDs))
	if err != nil || len(items) == 0 {
		return err
	}
	holds := func(piece seal.Piece) bool {
		return piece.Value == r.Secret || r.strikeSecret(piece.Value) != piece.Value || r.strikeSecret(piece.Raw) != piece.Raw
	}
	var entryIDs []int64
	var exposed []*models.Entry
	for _, item := range items {
		v := item.Version
		if entryIDs = append(entryIDs, item.Entry.ID); r.exposedIn(v.Value, v.Extras) {
			exposed = append(exposed, item.Entry)
		}
		// A write that was bound to this version's placeholder a moment ago must not bring the secret back.
		if err := r.store.Memory.Bury(tx, item.Entry.Fence, models.Now(), memory.CredentialSource(r.Credential)); err != nil {
			return err
		}
		if err := tally(&r.counts.SealedOriginals, tx.Exec("DELETE FROM credential_copies WHERE tenant_id = ? AND credential = ? AND version_id = ?", r.TenantID, r.Credential, v.ID)); err != nil {
			return err
		}
		if err := r.store.Memory.Excise(tx, item, holds, r.strikeSecretInJSON); err != nil {
			return err
		}
		r.counts.VersionsRewritten++
	}
	// Excerpts mask a secret only where it was detected.
	if err := r.blankExcerpts(tx.Where("entry_id IN ? AND basis <> ?", memory.EntryIDs(exposed), models.OnSignature)); err != nil {
		return err
	}
	if err := r.tidyPaths(tx, exposed, nil); err != nil {
		return err
	}
	slices.Sort(entryIDs)
	return r.review(tx, slices.Compact(entryIDs))
}

func (r *run) removeCredentialRest(tx *database.Tx) (more bool, err error) {
	gone, err := r.removeFindings(tx, tx.Where("tenant_id = ? AND credential = ? AND credential <> ''", r.TenantID, r.Credential).Limit(stepRows))
	return len(gone) > 0, err
}
