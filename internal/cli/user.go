package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/term"

	"github.com/mnemowatch/mnemowatch/internal/access"
	"github.com/mnemowatch/mnemowatch/internal/core"
	"github.com/mnemowatch/mnemowatch/internal/limits"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

type userCommands struct {
	Create        userCreateCommand `cmd:"" help:"Add a person, reading their password from stdin."`
	List          userListCommand   `cmd:"" help:"List a tenant's people."`
	SetRole       userRoleCommand   `cmd:"" help:"Change someone's role."`
	ResetPassword userResetCommand  `cmd:"" help:"Set someone's password from stdin, and end their sessions."`
}

// TenantFlags are the flags of commands that administer one tenant.
type TenantFlags struct {
	Tenant string `default:"default" help:"Tenant to work in."`
	StoreFlags
}

type operatorWork func(*access.Service, rbac.Principal) error

// administer runs work as the operator in the tenant, which is made if it is new.
func (f TenantFlags) administer(ctx context.Context, work operatorWork) error {
	return f.operate(ctx, true, work)
}

// administerExisting is for commands to which an unknown tenant can only be a slip.
func (f TenantFlags) administerExisting(ctx context.Context, work operatorWork) error {
	return f.operate(ctx, f.Tenant == models.DefaultName, work)
}

func (f TenantFlags) operate(ctx context.Context, mayBeNew bool, work operatorWork) error {
	return f.inTenant(ctx, mayBeNew, func(store *core.Core, operator rbac.Principal) error { return work(access.New(store), operator) })
}

func (f TenantFlags) inTenant(ctx context.Context, mayBeNew bool, work func(*core.Core, rbac.Principal) error) error {
	store, err := f.open(ctx, limits.Default())
	if err != nil {
		return err
	}
	defer store.Close()
	var known []string
	if err := store.DB.Read(ctx).Model(&models.Tenant{}).Order("name").Pluck("name", &known).Error; err != nil {
		return err
	}
	if !mayBeNew && !slices.Contains(known, f.Tenant) {
		return fmt.Errorf("there is no tenant named %q: the store has %q", f.Tenant, known)
	}
	operator, err := store.Operator(ctx, f.Tenant, models.DefaultName)
	if err != nil {
		return err
	}
	return work(store, operator)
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

type userListCommand struct{ TenantFlags }

func (*userListCommand) Help() string { return "Example:\n\n\tmnemowatch user list --tenant acme" }

func (c *userListCommand) Run(ctx context.Context, console *console) error {
	return c.administerExisting(ctx, func(service *access.Service, operator rbac.Principal) error {
		people, err := service.People(ctx, operator)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(console.Out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "EMAIL\tROLE\tLAST SIGN-IN")
		for _, person := range people {
			fmt.Fprintf(table, "%s\t%s\t%s\n", person.Email, person.Role, timeOrNever(person.LastSignInAt))
		}
		return table.Flush()
	})
}

func timeOrNever(at models.Time) string {
	if at == 0 {
		return "never"
	}
	return at.Time().Format(time.RFC3339)
}

type userRoleCommand struct {
	Email string    `arg:"" help:"Address that they sign in with."`
	Role  rbac.Role `arg:"" enum:"member,security,admin" help:"One of member, security and admin."`
	TenantFlags
}

func (*userRoleCommand) Help() string {
	return "Example:\n\n\tmnemowatch user set-role analyst@example.com security"
}

func (c *userRoleCommand) Run(ctx context.Context, console *console) error {
	return c.administerExisting(ctx, func(service *access.Service, operator rbac.Principal) error {
		user, err := service.Find(ctx, c.Email)
		if err != nil {
			return err
		}
		if err = service.SetRole(ctx, operator, user.ID, c.Role); err == nil {
			fmt.Fprintf(console.Out, "%s now has the %s role in tenant %s.\n", user.Email, c.Role, c.Tenant)
		}
		return err
	})
}

type userResetCommand struct {
	Email string `arg:"" help:"Address that they sign in with."`
	StoreFlags
}

func (*userResetCommand) Help() string {
	return "Example:\n\n\tmnemowatch user reset-password admin@example.com < password.txt"
}

func (c *userResetCommand) Run(ctx context.Context, console *console) error {
	password, err := console.readSecret("new password")
	if err != nil {
		return err
	}
	return TenantFlags{models.DefaultName, c.StoreFlags}.administer(ctx, func(service *access.Service, _ rbac.Principal) error {
		err := service.ResetPassword(ctx, c.Email, password)
		if err == nil {
			fmt.Fprintln(console.Out, "The password is set, and their sessions have ended.")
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
	line, err := bufio.NewReader(asSaved(io.LimitReader(c.In, longest))).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	if line = strings.TrimRight(line, "\r\n"); line == "" {
		return "", fmt.Errorf("stdin held no %s: pipe it in, on the first line", what)
	}
	return line, nil
}
