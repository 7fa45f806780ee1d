package access

import (
	"context"
	"math"
	"net/netip"
	"time"

	"gorm.io/gorm"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/models"
)

// Wrong passwords allowed in one window. The tight limit is for one address guessing at one
// account, so that a stranger cannot lock its owner out with a few tries.
const (
	attemptWindow      = 5 * time.Minute
	attemptsForPair    = 5
	attemptsForAddress = 30
	attemptsForAccount = 50
)

// A signInAttempt counts in the database, so that the limit holds across nodes and restarts.
type signInAttempt struct {
	Subject  string
	Count    int
	ResetsAt models.Time
}

// throttled runs a check of a password, unless too many have failed. The attempt is counted first,
// so that guesses sent all at once gain nothing, and is given back if it succeeds.
func (s *Service) throttled(ctx context.Context, email, address string, check func() error) error {
	// One IPv6 subscriber has a whole /64.
	if ip, err := netip.ParseAddr(address); err == nil && ip.Unmap().Is6() {
		address = netip.PrefixFrom(ip, 64).Masked().String()
	}
	pair, fromAddress, atAccount := s.attempts.ID(email, address), s.attempts.ID("", "", address), s.attempts.ID(email)
	allowed := map[string]int{pair: attemptsForPair, fromAddress: attemptsForAddress, atAccount: attemptsForAccount}
	subjects := []string{pair, fromAddress, atAccount}
	refusal := func(db *gorm.DB) error {
		var counted []signInAttempt
		if err := db.Where("subject IN ? AND resets_at > ?", subjects, models.Now()).Order("resets_at DESC").Find(&counted).Error; err != nil {
			return err
		}
		for _, attempts := range counted {
			if attempts.Count >= allowed[attempts.Subject] {
				wait := time.Until(attempts.ResetsAt.Time())
				return tooMany(wait, "Too many sign-in attempts. Try again in %.0f min.", math.Ceil(wait.Minutes()))
			}
		}
		return nil
	}
	// Refused here, a flood never takes the writer.
	if err := refusal(s.db.Read(ctx)); err != nil {
		return err
	}
	err := s.changePeople(ctx, func(tx *database.Tx) error {
		if err := tx.Where("resets_at <= ?", tx.Now).Delete(&signInAttempt{}).Error; err != nil {
			return err
		}
		if err := refusal(tx.DB); err != nil {
			return err
		}
		var counted []*signInAttempt
		for _, subject := range subjects {
			counted = append(counted, &signInAttempt{subject, 1, tx.Now.Add(attemptWindow)})
		}
		return database.Insert(tx, counted, "ON CONFLICT (subject) DO UPDATE SET count = sign_in_attempts.count + 1")
	})
	if err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	return s.changePeople(ctx, func(tx *database.Tx) error {
		return tx.Exec("UPDATE sign_in_attempts SET count = CASE subject WHEN ? THEN 0 ELSE count - 1 END WHERE subject IN ?", pair, subjects).Error
	})
}
