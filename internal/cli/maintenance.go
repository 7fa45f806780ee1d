package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/backup"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/keys"
)

// maintenanceCommands keep the store safe.
type maintenanceCommands struct {
	Backup backupCommand `cmd:"" help:"Copy the store to one file, while the server runs."`
	Store  struct {
		Restore   restoreStoreCommand `cmd:"" help:"Make a store from a backup."`
		Move      moveStoreCommand    `cmd:"" help:"Move a SQLite store to Postgres."`
		RotateKey rotateStoreCommand  `cmd:"" help:"Replace the instance key."`
	} `cmd:"" help:"Restore the store, move it to Postgres, or replace its key."`
}

type backupCommand struct {
	File string `arg:"" optional:"" default:"." help:"File to write, or a folder to hold mnemowatch-TIME.db (default: this folder)."`
	StoreFlags
}

func (backupCommand) Help() string {
	return "Prints the file's path. The instance key is not in it, and is needed to restore it.\n\nExample:\n\n\tmnemowatch backup /var/backups/mnemowatch/"
}

func (c backupCommand) Run(ctx context.Context, console *console) error {
	if info, err := os.Stat(c.File); err == nil && info.IsDir() || strings.HasSuffix(filepath.ToSlash(c.File), "/") {
		c.File = filepath.Join(c.File, time.Now().UTC().Format("mnemowatch-20060102-150405.db"))
	}
	if err := backup.Take(ctx, c.config(), c.File); err != nil {
		return err
	}
	fmt.Fprintln(console.Out, c.File)
	fmt.Fprintf(console.Err, "This backup cannot be restored without the instance key in %s. Keep a copy of the key, in another place.\n", keys.Place(c.config().Dir))
	return nil
}

type restoreStoreCommand struct {
	File string `arg:"" help:"A file that backup wrote, from either database."`
	StoreFlags
}

func (restoreStoreCommand) Help() string {
	return "The folder or database must hold no store. First put the backup's instance key in the folder as instance.key, or in MNEMOWATCH_KEY.\n\n" +
		"Example:\n\n\tmnemowatch store restore mnemowatch-20270105-020000.db --data /var/lib/mnemowatch"
}

func (c restoreStoreCommand) Run(ctx context.Context, console *console) error {
	if err := backup.Restore(ctx, c.File, c.config()); err != nil {
		return err
	}
	fmt.Fprintln(console.Out, "Restored. Repeat any purge, and revoke again any key or role, that came after the backup.")
	return nil
}

type moveStoreCommand struct{ StoreFlags }

func (moveStoreCommand) Help() string {
	return "Copies the store in --data to the empty database at --database-url. Stop the server first.\n\n" +
		"Example:\n\n\tmnemowatch store move --database-url postgres://mnemowatch@db.internal/mnemowatch"
}

func (c moveStoreCommand) Validate() error {
	if c.DatabaseURL == "" {
		return errors.New("name the Postgres database to move to with --database-url")
	}
	return nil
}

func (c moveStoreCommand) Run(ctx context.Context, console *console) error {
	store := c.config()
	if err := backup.Move(ctx, store); err != nil {
		return err
	}
	fmt.Fprintf(console.Out, "Moved. Start each node with the same --database-url, and the instance key in %s.\nThen delete %s: purges no longer reach it.\n",
		keys.Place(store.Dir), filepath.Join(store.Dir, database.FileName))
	return nil
}

type rotateStoreCommand struct{ StoreFlags }

func (rotateStoreCommand) Help() string {
	return "A key file is replaced by a new one. If the key is in MNEMOWATCH_KEY, give the new one on stdin. Servers keep running, and receipts stay valid.\n\n" +
		"Examples:\n\n\tmnemowatch store rotate-key\n\tMNEMOWATCH_KEY=$(cat old.key) mnemowatch store rotate-key < new.key"
}

func (c rotateStoreCommand) Run(ctx context.Context, console *console) error {
	store := c.config()
	store.Existing = true
	db, err := database.Open(ctx, store)
	if err != nil {
		return err
	}
	defer db.Close()
	if place := keys.Place(store.Dir); place != keys.Variable {
		retired, err := keys.RotateFile(ctx, db, store.Dir)
		if err == nil {
			fmt.Fprintf(console.Out, "Rotated. Back up the new key in %s, and give it to every other node before it restarts.\nEarlier backups need the old key, now in %s.\n", place, retired)
		}
		return err
	}
	next, err := console.readSecret("new instance key")
	if err == nil {
		err = keys.RotateTo(ctx, db, store.Dir, next)
	}
	if err == nil {
		fmt.Fprintf(console.Out, "Rotated. Put the new key in %s on every node before it restarts.\nEarlier backups need the old key.\n", keys.Variable)
	}
	return err
}
