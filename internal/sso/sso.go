// Package sso asks an OpenID Connect provider who someone is.
package sso

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/fault"
)

// CallbackPath is where the provider sends people back.
const CallbackPath = "/login/sso/callback"

// Settings are the operator's. The tags make each one a flag and a variable.
type Settings struct {
	Issuer         string   `name:"oidc-issuer" env:"MNEMOWATCH_OIDC_ISSUER" placeholder:"URL" group:"Single sign-on" help:"Offer single sign-on with this OpenID Connect provider."`
	ClientID       string   `name:"oidc-client-id" env:"MNEMOWATCH_OIDC_CLIENT_ID" placeholder:"ID" group:"Single sign-on" help:"Client id. Its redirect URL is the public URL and /login/sso/callback."`
	ClientSecret   string   `name:"oidc-client-secret" env:"MNEMOWATCH_OIDC_CLIENT_SECRET" placeholder:"SECRET" group:"Single sign-on" help:"Client secret. Prefer the variable: others can see a command line."`
	AdminGroups    []string `name:"oidc-admin-groups" env:"MNEMOWATCH_OIDC_ADMIN_GROUPS" placeholder:"GROUP" group:"Single sign-on" help:"Groups whose people are admins."`
	SecurityGroups []string `name:"oidc-security-groups" env:"MNEMOWATCH_OIDC_SECURITY_GROUPS" placeholder:"GROUP" group:"Single sign-on" help:"Groups whose people have the security role."`
	GroupsClaim    string   `name:"oidc-groups-claim" env:"MNEMOWATCH_OIDC_GROUPS_CLAIM" default:"groups" group:"Single sign-on" help:"Claim that lists a person's groups."`
	Tenant         string   `name:"oidc-tenant" env:"MNEMOWATCH_OIDC_TENANT" default:"default" group:"Single sign-on" help:"Tenant that the provider's people join."`
	NoPasswords    bool     `name:"no-passwords" env:"MNEMOWATCH_NO_PASSWORDS" group:"Single sign-on" help:"Switch off local passwords."`
}

// Check reports settings that cannot work.
func (s Settings) Check() error {
	if s.Issuer == "" {
		if s.NoPasswords || s.ClientID != "" {
			return errors.New("--no-passwords and --oidc-client-id need --oidc-issuer")
		}
		return nil
	}
	if s.ClientID == "" {
		return errors.New("--oidc-issuer needs --oidc-client-id")
	}
	if issuer, err := url.Parse(s.Issuer); err == nil && issuer.Host != "" {
		address, _ := netip.ParseAddr(issuer.Hostname())
		if issuer.Scheme == "https" || issuer.Scheme == "http" && (address.IsLoopback() || issuer.Hostname() == "localhost") {
			return nil
		}
	}
	return errors.New("--oidc-issuer must be an https URL (http is for a provider on this machine only)")
}

// A Provider is one identity provider. It is first contacted when someone signs in, so that its
// outage stops neither the server nor the agents.
type Provider struct {
	Settings
	redirectURL string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

// New returns the provider in the settings, or nil if they name none.
func New(settings Settings, publicURL string) *Provider {
	if settings.Issuer == "" {
		return nil
	}
	return &Provider{Settings: settings, redirectURL: publicURL + CallbackPath, client: &http.Client{Timeout: 15 * time.Second}}
}

// An Attempt is what the browser must keep between leaving for the provider and coming back.
type Attempt struct{ State, Nonce, Verifier string }

func (p *Provider) discover(ctx context.Context) (provider *oidc.Provider, config *oauth2.Config, err error) {
	if provider = p.discovered.Load(); provider == nil {
		if provider, err = oidc.NewProvider(ctx, p.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discovering --oidc-issuer: %w", err)
		}
		p.discovered.Store(provider)
	}
	config = &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: p.redirectURL,
		Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	// Some providers name groups only when asked, and others refuse a scope they do not know.
	if err = provider.Claims(&offered); p.mapsGroups() && slices.Contains(offered.Scopes, "groups") {
		config.Scopes = append(config.Scopes, "groups")
	}
	return provider, config, err
}

// Begin returns the provider's address to send the browser to.
func (p *Provider) Begin(ctx context.Context) (string, Attempt, error) {
	_, config, err := p.discover(oidc.ClientContext(ctx, p.client))
	if err != nil {
		return "", Attempt{}, err
	}
	attempt := Attempt{rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
	return config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)), attempt, nil
}

// Finish turns the query that the browser came back with into an identity.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, answer url.Values) (identity access.Identity, err error) {
	if attempt.State == "" || answer.Get("state") != attempt.State {
		return identity, fault.New(http.StatusBadRequest, "This sign-in took too long, or began in another browser or tab. Try again.")
	}
	if answer.Has("error") {
		return identity, fault.Forbidden("The identity provider did not sign you in. Try again, or ask its administrator for access to this application.")
	}
	ctx = oidc.ClientContext(ctx, p.client)
	provider, config, err := p.discover(ctx)
	if err != nil {
		return identity, err
	}
	token, err := config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of its answer may repeat the client secret.
		return identity, fmt.Errorf("the identity provider refused the code or the client: status %d, %.40q", refused.Response.StatusCode, refused.ErrorCode)
	} else if err != nil {
		return identity, err
	}
	raw, _ := token.Extra("id_token").(string)
	proof, err := provider.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return identity, err
	}
	if proof.Nonce != attempt.Nonce || proof.Subject == "" {
		return identity, errors.New("the ID token has the wrong nonce, or no subject")
	}
	said, err := p.claimsOf(ctx, provider, proof, token)
	return access.Identity{
		Issuer: proof.Issuer, Subject: proof.Subject, Email: said["email"].first(), Verified: said.verified(),
		Tenant: p.Tenant, Role: p.roleOf(said[p.GroupsClaim]),
	}, err
}
