package sso

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"github.com/mnemowatch/mnemowatch/rbac"
)

// A claim is a list of strings. Providers send one group as a bare string, and true as "true".
type claim []string

func (c *claim) UnmarshalJSON(text []byte) error {
	for _, value := range gjson.ParseBytes(text).Array() {
		*c = append(*c, value.String())
	}
	return nil
}

func (c claim) first() string {
	if len(c) == 0 {
		return ""
	}
	return c[0]
}

type claims map[string]claim

// verified also takes xms_edov, which Microsoft Entra ID sends in place of email_verified.
func (c claims) verified() bool {
	said, ok := c["email_verified"]
	if !ok {
		said = c["xms_edov"]
	}
	return said.first() == "true"
}

// claimsOf reads the ID token, and asks the provider for what that leaves out.
func (p *Provider) claimsOf(ctx context.Context, provider *oidc.Provider, proof *oidc.IDToken, token *oauth2.Token) (said claims, err error) {
	if err := proof.Claims(&said); err != nil {
		return nil, err
	}
	lacksEmail := said["email"] == nil || said["email_verified"] == nil && said["xms_edov"] == nil
	lacksGroups := p.mapsGroups() && said[p.GroupsClaim] == nil
	if !lacksEmail && !lacksGroups || provider.UserInfoEndpoint() == "" {
		return said, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		// Its answer may repeat the token.
		return nil, errors.New("the identity provider's userinfo endpoint failed")
	}
	var more claims
	if info.Subject != proof.Subject || info.Claims(&more) != nil {
		return said, nil
	}
	if lacksEmail {
		// An address and the word that it is verified must come from one place.
		said["email"], said["email_verified"] = more["email"], more["email_verified"]
	}
	if lacksGroups {
		said[p.GroupsClaim] = more[p.GroupsClaim]
	}
	return said, nil
}

func (s Settings) mapsGroups() bool { return len(s.AdminGroups)+len(s.SecurityGroups) > 0 }

func (s Settings) roleOf(groups claim) rbac.Role {
	belongs := func(group string) bool {
		group = strings.TrimSpace(group)
		return group != "" && slices.Contains(groups, group)
	}
	switch {
	case slices.ContainsFunc(s.AdminGroups, belongs):
		return rbac.Admin
	case slices.ContainsFunc(s.SecurityGroups, belongs):
		return rbac.Security
	}
	return rbac.Member
}
