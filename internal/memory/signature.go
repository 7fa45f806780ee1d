package memory

import (
	"crypto/hmac"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/models"
)

// signature covers everything about a version and where it is stored, but its row's id.
func (s *Service) signature(address models.Address, v *models.Version) []byte {
	confidence := -1.0
	if v.Confidence != nil {
		confidence = *v.Confidence
	}
	fields := make([]byte, 0, 256)
	for _, number := range []int64{v.TenantID, v.Number, int64(v.Defaulted), v.APIKeyID, v.KeyLineage, int64(v.WrittenAt), int64(v.StoredAt)} {
		fields = binary.AppendVarint(fields, number)
	}
	for _, fraction := range []float64{confidence, v.Trust} {
		// SQLite gives -0 back as 0.
		fields = binary.BigEndian.AppendUint64(fields, math.Float64bits(fraction+0))
	}
	for _, text := range []string{address.String(), string(v.State), v.MemoryType, strconv.FormatBool(v.Shared), v.AgentID, v.SessionID, v.SourceID, v.Remedy} {
		fields = append(binary.AppendUvarint(fields, uint64(len(text))), text...)
	}
	return s.signatures.Sum(fields, v.Digest, v.Extras, v.Value, v.Sealed)
}

// Sign signs a version that is about to be stored. Never sign one that failed Intact.
func (s *Service) Sign(item Item) {
	item.Version.Signature = s.signature(item.Entry.Address, item.Version)
}

// Intact reports whether a version is as this program stored it.
func (s *Service) Intact(item Item) bool {
	return item.Version.EntryID == item.Entry.ID && hmac.Equal(item.Version.Signature, s.signature(item.Entry.Address, item.Version))
}

func (s *Service) tampered(item Item) *models.Finding {
	f := s.Finding(item, models.OnSignature, detectors.Match{
		Category: detectors.Anomaly, Type: signatureMismatch, Severity: detectors.Critical, Verification: detectors.Structural,
		Value: strconv.FormatInt(item.Version.ID, 10),
	})
	// Nothing in the row can be trusted to be free of secrets.
	f.AgentID, f.Excerpt = "", "Version "+strconv.FormatInt(item.Version.Number, 10)+" was changed outside mnemowatch and is withheld from agents."
	return f
}

func (s *Service) digest(address models.Address, original []byte) []byte {
	return s.digests.Sum([]byte(address.String()), original)
}

// DigestSource is the source id of a version whose writer named none.
func DigestSource(v *models.Version) string { return "digest-" + hex.EncodeToString(v.Digest[:16]) }
