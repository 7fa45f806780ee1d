package triage

import (
	"context"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/fault"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// Assignees lists those who may investigate.
func (s *Service) Assignees(ctx context.Context, p rbac.Principal) ([]models.Person, error) {
	if err := s.authorise(ctx, p); err != nil {
		return nil, err
	}
	people, err := models.People(s.store.DB.Read(ctx), p.TenantID)
	return slices.DeleteFunc(people, func(person models.Person) bool {
		return !rbac.Principal{Role: rbac.Role(person.Role)}.Can(rbac.Investigate)
	}), err
}

// Assign gives findings to a person, or to nobody if userID is zero.
func (s *Service) Assign(ctx context.Context, p rbac.Principal, selection Selection, userID int64) (Outcome, error) {
	people, err := s.Assignees(ctx, p)
	if err != nil {
		return Outcome{}, err
	}
	act := action{name: "finding.assign", detail: "nobody", alter: func(f *models.Finding) bool {
		moved := f.AssigneeID != userID
		f.AssigneeID = userID
		return moved
	}}
	if userID != 0 {
		at := slices.IndexFunc(people, func(person models.Person) bool { return person.UserID == userID })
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
