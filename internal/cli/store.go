package cli

import (
	"context"
	"path/filepath"

	"github.com/adrg/xdg"

	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/internal/recall"
	"github.com/mnemowatch/mnemowatch/internal/siem"
)

// StoreFlags are the flags of every command that uses the store.
type StoreFlags struct {
	Data        string `env:"MNEMOWATCH_DATA" placeholder:"DIR" group:"Store" help:"Folder of the SQLite database and the instance key (default: mnemowatch in your data directory)."`
	DatabaseURL string `env:"MNEMOWATCH_DATABASE_URL,DATABASE_URL" placeholder:"URL" group:"Store" help:"Keep the store in this Postgres database."`
}

func (f StoreFlags) config() database.Config {
	if f.Data == "" {
		f.Data = filepath.Join(xdg.DataHome, "mnemowatch")
	}
	return database.Config{Dir: f.Data, URL: f.DatabaseURL}
}

// open opens the store, with everything that must follow a write attached, server or not.
func (f StoreFlags) open(ctx context.Context, bounds limits.Limits) (*core.Core, error) {
	opened, err := core.Open(ctx, f.config(), bounds)
	if err != nil {
		return nil, err
	}
	siem.Attach(opened)
	recall.Attach(opened)
	return opened, nil
}
