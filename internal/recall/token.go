package recall

import (
	"crypto/hmac"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/models"
)

const tokenLife = 15 * time.Minute

// A ReadToken is JSON text. Clients send it back as the string they got, or as the object it spells.
type ReadToken string

// UnmarshalJSON takes either form.
func (t *ReadToken) UnmarshalJSON(data []byte) error {
	if *t = ReadToken(data); data[0] != '"' {
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

type signedToken struct {
	Payload   string `json:"payload"`
	Signature string `json:"signature"`
}

// The signature covers the fence, which the token therefore need not spell out.
func (s *Service) signToken(fence models.Fence, payload string) string {
	return s.tokens.ID(models.Address{Fence: fence}.String(), payload)
}

func (s *Service) issueToken(item memory.Item, now time.Time) string {
	payload := fmt.Sprintf("%d.%d", item.Version.ID, now.Add(tokenLife).Unix())
	token, _ := json.Marshal(signedToken{payload, s.signToken(item.Entry.Fence, payload)})
	return string(token)
}

// openToken returns the version that a token was issued for, if it is good within the fence.
func (s *Service) openToken(fence models.Fence, text ReadToken, now time.Time) (versionID int64, ok bool) {
	var token signedToken
	if json.Unmarshal([]byte(text), &token) != nil || !hmac.Equal([]byte(token.Signature), []byte(s.signToken(fence, token.Payload))) {
		return 0, false
	}
	var expiry int64
	_, err := fmt.Sscanf(token.Payload, "%d.%d", &versionID, &expiry)
	return versionID, err == nil && now.Unix() < expiry
}
