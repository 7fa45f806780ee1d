package api

import (
	"context"
	"net/http"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/scan"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

// scanPatience is how long a request waits for its scan before it is told to ask again.
const scanPatience = 30 * time.Second

type scanReport struct {
	ScanID          int64      `json:"scan_id"`
	State           string     `json:"state" enum:"running,done,failed"`
	EntriesTotal    int64      `json:"entries_total"`
	EntriesScanned  int64      `json:"entries_scanned"`
	VersionsScanned int64      `json:"versions_scanned"`
	New             int64      `json:"new" doc:"Findings that this scan opened. Most are opened by the write itself."`
	Open            int64      `json:"open" doc:"Findings that are open or triaged now."`
	Resolved        int64      `json:"resolved"`
	StartedAt       time.Time  `json:"started_at"`
	FinishedAt      *time.Time `json:"finished_at"`
}

type scanReply struct {
	Status int
	Body   scanReport
}

// MountScans mounts the routes that start a scan and follow it.
func MountScans(a *API, scans *scan.Service) {
	report := func(ctx context.Context, p rbac.Principal, of *models.Scan) (*scanReply, error) {
		open, err := scans.Open(ctx, p)
		return &scanReply{http.StatusOK, scanReport{
			of.ID, of.State, of.EntriesTotal, of.EntriesScanned, of.VersionsScanned, of.Opened, open, of.Resolved, of.StartedAt.Time(), of.FinishedAt.OrNil(),
		}}, err
	}
	Register(a, Route{Method: http.MethodPost, Path: Security + "/scan", Permission: rbac.Investigate, Summary: "Scan all memory", Tag: "Scans",
		Description: "Answers 202 if the scan is still running after 30 seconds."},
		func(ctx context.Context, p rbac.Principal, _ *struct{}) (*scanReply, error) {
			started, err := scans.Start(ctx, p, "asked for by "+p.Actor())
			if err == nil {
				started, err = scans.Wait(ctx, p, started.ID, scanPatience)
			}
			if err != nil {
				return nil, err
			}
			reply, err := report(ctx, p, started)
			switch started.State {
			case models.ScanRunning:
				reply.Status = http.StatusAccepted
			case models.ScanFailed:
				return nil, scan.ErrFailed
			}
			return reply, err
		})
	Register(a, Route{Method: http.MethodGet, Path: Security + "/scans/{id}", Permission: rbac.Investigate, Summary: "Get a scan's progress", Tag: "Scans"},
		func(ctx context.Context, p rbac.Principal, in *struct {
			ID int64 `path:"id"`
		}) (*scanReply, error) {
			found, err := scans.Get(ctx, p, in.ID)
			if err != nil {
				return nil, err
			}
			return report(ctx, p, found)
		})
}
