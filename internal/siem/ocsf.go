package siem

import (
	"strconv"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/standards"
	"github.com/mnemowatch/mnemowatch/internal/version"
	"github.com/mnemowatch/mnemowatch/models"
)

const (
	product          = "mnemowatch"
	ocsfVersion      = "1.8.0"
	findingsCategory = 2
	detectionFinding = 2004
)

// ocsfEvent is an OCSF Detection Finding. Its times are in milliseconds.
type ocsfEvent struct {
	CategoryUID  int            `json:"category_uid"`
	CategoryName string         `json:"category_name"`
	ClassUID     int            `json:"class_uid"`
	ClassName    string         `json:"class_name"`
	TypeUID      int            `json:"type_uid"`
	ActivityID   int            `json:"activity_id"`
	ActivityName string         `json:"activity_name"`
	Time         int64          `json:"time"`
	SeverityID   int            `json:"severity_id"`
	Severity     string         `json:"severity"`
	ConfidenceID int            `json:"confidence_id"`
	Confidence   string         `json:"confidence"`
	StatusID     int            `json:"status_id"`
	Status       string         `json:"status"`
	Message      string         `json:"message"`
	Metadata     ocsfMetadata   `json:"metadata"`
	FindingInfo  ocsfFinding    `json:"finding_info"`
	Resources    []ocsfResource `json:"resources,omitempty"`
	Unmapped     ocsfUnmapped   `json:"unmapped"`
}

type ocsfMetadata struct {
	UID       string      `json:"uid"`
	Version   string      `json:"version"`
	TenantUID string      `json:"tenant_uid"`
	Product   ocsfProduct `json:"product"`
}

type ocsfProduct struct {
	Name       string `json:"name"`
	VendorName string `json:"vendor_name"`
	Version    string `json:"version"`
}

type ocsfFinding struct {
	UID           string   `json:"uid"`
	Title         string   `json:"title"`
	Types         []string `json:"types,omitempty"`
	SourceURL     string   `json:"src_url"`
	FirstSeenTime int64    `json:"first_seen_time,omitempty"`
	LastSeenTime  int64    `json:"last_seen_time,omitempty"`
}

type ocsfResource struct {
	Type      string `json:"type"`
	UID       string `json:"uid"`
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// ocsfUnmapped uses the names of the findings API.
type ocsfUnmapped struct {
	Activity     models.FindingActivity `json:"activity"`
	Status       models.Status          `json:"status"`
	Verification detectors.Verification `json:"verification"`
	Category     detectors.Category     `json:"category,omitempty"`
	Type         string                 `json:"type,omitempty"`
	EntityPath   string                 `json:"entity_path,omitempty"`
	Key          string                 `json:"key,omitempty"`
	Version      int64                  `json:"version,omitempty"`
	AgentID      string                 `json:"agent_id,omitempty"`
	Excerpt      string                 `json:"excerpt,omitempty"`
	Held         bool                   `json:"held,omitempty"`
	OWASP        []string               `json:"owasp,omitempty"`
	CWE          []string               `json:"cwe,omitempty"`
	Purged       bool                   `json:"purged,omitempty"`
	Sample       bool                   `json:"sample,omitempty"`
}

func (e event) ocsf() ocsfEvent {
	f := e.finding
	catalogued := standards.For(f.Category, f.Type)
	out := ocsfEvent{
		CategoryUID: findingsCategory, CategoryName: "Findings", ClassUID: detectionFinding, ClassName: "Detection Finding",
		Time: milliseconds(e.OccurredAt),
		// Our five severities are numbered as OCSF's are.
		SeverityID: int(e.Severity), Severity: severityName(e.Severity),
		Message:  clip(f.Title+" in "+e.place(), 500) + " (" + string(e.Activity) + ")",
		Metadata: ocsfMetadata{e.id(), ocsfVersion, e.tenant, ocsfProduct{product, product, productVersion()}},
		FindingInfo: ocsfFinding{
			UID: strconv.FormatInt(e.FindingID, 10), Title: f.Title, SourceURL: e.link(),
			FirstSeenTime: milliseconds(f.FirstSeen), LastSeenTime: milliseconds(f.LastSeen),
		},
		Unmapped: ocsfUnmapped{
			Activity: e.Activity, Status: e.Status, Verification: e.Verification, Category: f.Category, Type: f.Type,
			EntityPath: f.EntityPath, Key: f.Key, Version: f.VersionNumber, AgentID: f.AgentID, Excerpt: f.Excerpt, Held: f.Held,
			OWASP: standards.IDs(catalogued, standards.OWASP), CWE: standards.IDs(catalogued, standards.CWE),
			Purged: e.purged(), Sample: e.sample,
		},
	}
	out.ActivityID, out.ActivityName = ocsfActivity(e.Activity)
	out.TypeUID = detectionFinding*100 + out.ActivityID
	out.StatusID, out.Status = ocsfStatus(e)
	out.ConfidenceID, out.Confidence = 1, "Low"
	if e.Verification.Confirmed() {
		out.ConfidenceID, out.Confidence = 3, "High"
	}
	if !e.purged() {
		out.FindingInfo.Types = []string{string(f.Category), f.Type}
		out.Resources = []ocsfResource{{"Agent memory entry", strconv.FormatInt(f.EntryID, 10), f.EntityPath + "/" + f.Key, e.namespaces[f.NamespaceID]}}
	}
	return out
}

func ocsfActivity(activity models.FindingActivity) (id int, name string) {
	switch activity {
	case models.FindingOpened:
		return 1, "Create"
	case models.FindingClosed:
		return 3, "Close"
	}
	return 2, "Update"
}

func ocsfStatus(e event) (id int, name string) {
	switch {
	case e.purged():
		return 6, "Deleted"
	case e.Status == models.Open:
		return 1, "New"
	case e.Status == models.Triaged:
		return 2, "In Progress"
	case e.Status == models.Resolved:
		return 4, "Resolved"
	}
	return 3, "Suppressed"
}

func severityName(severity detectors.Severity) string {
	return [...]string{"Unknown", "Informational", "Low", "Medium", "High", "Critical"}[severity]
}

func milliseconds(t models.Time) int64 { return int64(t) / 1000 }

// productVersion is read once, as the build information is parsed at each call.
var productVersion = sync.OnceValue(version.String)
