package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type userCommands struct {
	Create userCreateCommand `cmd:"" help:"Add a person, reading their password from stdin."`
}

// TenantFlags are the flags of commands that administer one tenant.
type TenantFlags struct {
	Tenant string `default:"default" help:"Tenant to work in."`
	StoreFlags
}

// administer runs work as the operator in the tenant, which is made if it is new.
func (f TenantFlags) administer(ctx context.Context, work func(*access.Service, rbac.Principal) error) error {
	store, err := f.open(ctx, limits.Default())
	if err != nil {
		return err
	}
	defer store.Close()
	service, err := access.New(ctx, store)
	if err != nil {
		return err
	}
	operator, err := store.Operator(ctx, f.Tenant, models.DefaultName)
	if err != nil {
		return err
	}
	return work(service, operator)
}

type userCreateCommand struct {
	Email string    `arg:"" help:"Address to sign in with."`
	Role  rbac.Role `required:"" enum:"member,security,admin" help:"One of member, security and admin."`
	TenantFlags
}

func (*userCreateCommand) Help() string {
	return `To add someone to a second tenant, give the password they already have.

Example:

	mnemowatch user create admin@example.com --role admin < password.txt`
}

func (c *userCreateCommand) Validate() error {
	if c.Email == "" {
		return nil
	}
	_, err := access.CleanEmail(c.Email)
	return err
}

func (c *userCreateCommand) Run(ctx context.Context, console *console) error {
	password, err := console.readSecret("password")
	if err != nil {
		return err
	}
	return c.administer(ctx, func(service *access.Service, operator rbac.Principal) error {
		user, err := service.CreateUser(ctx, operator, c.Email, password, c.Role)
		if err == nil {
			fmt.Fprintf(console.Out, "Added %s to tenant %s as %s.\n", user.Email, c.Tenant, c.Role)
		}
		return err
	})
}

// readSecret reads one line from stdin, unseen if that is a terminal.
func (c *console) readSecret(what string) (string, error) {
	if file, ok := c.In.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		fmt.Fprintf(c.Err, "Enter the %s: ", what)
		defer fmt.Fprintln(c.Err)
		typed, err := term.ReadPassword(int(file.Fd()))
		return string(typed), err
	}
	const longest = 64 << 10
	line, err := bufio.NewReader(io.LimitReader(c.In, longest)).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if line = strings.TrimPrefix(strings.TrimRight(line, "\r\n"), "\ufeff"); line == "" {
		return "", fmt.Errorf("stdin held no %s: pipe it in, on the first line", what)
	}
	return line, nil
}
