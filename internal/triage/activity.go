package triage

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// A Person is someone that findings can be assigned to.
type Person struct {
	ID    int64
	Email string
}

// People lists those who may investigate, by email address.
func (s *Service) People(ctx context.Context, p rbac.Principal) (people []Person, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	err = s.store.DB.Read(ctx).Table("memberships").Joins("JOIN users ON users.id = user_id").Select("users.id, email").
		Where("tenant_id = ? AND role IN ?", p.TenantID, []rbac.Role{rbac.Security, rbac.Admin}).Order("email").Find(&people).Error
	return people, err
}

// Assign gives findings to a person, or to nobody if userID is zero.
func (s *Service) Assign(ctx context.Context, p rbac.Principal, selection Selection, userID int64) (Outcome, error) {
	people, err := s.People(ctx, p)
	if err != nil {
		return Outcome{}, err
	}
	act := action{name: "finding.assign", detail: "nobody", alter: func(f *models.Finding) bool {
		moved := f.AssigneeID != userID
		f.AssigneeID = userID
		return moved
	}}
	if userID != 0 {
		at := slices.IndexFunc(people, func(person Person) bool { return person.ID == userID })
		if at < 0 {
			return Outcome{}, fault.Invalid("assignee", "Findings can be assigned only to someone with the security or admin role.")
		}
		act.detail = people[at].Email
	}
	act.note = "Assigned to " + act.detail + "."
	return s.apply(ctx, p, selection, act)
}

// Events lists a finding's latest changes of status and notes, oldest first.
func (s *Service) Events(ctx context.Context, p rbac.Principal, findingID int64) (events []models.FindingEvent, err error) {
	const latest = 200
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	err = models.Of[models.FindingEvent](s.store.DB.Read(ctx), p.TenantID).Where("finding_id = ?", findingID).Order("id DESC").Limit(latest).Find(&events).Error
	slices.Reverse(events)
	return events, err
}

// InEntries lists the findings of some entries, worst first.
func (s *Service) InEntries(ctx context.Context, p rbac.Principal, entryIDs ...int64) (found []*models.Finding, err error) {
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	err = ofTenant(s.store.DB.Read(ctx), p.TenantID).Where("entry_id IN ?", entryIDs).Order("severity DESC, id DESC").Limit(LargestPage).Find(&found).Error
	return found, err
}
