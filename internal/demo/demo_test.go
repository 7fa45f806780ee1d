package demo_test

import (
	"slices"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/demo"
	"github.com/mnemowatch/mnemowatch/internal/triage"
)

func TestTheDemoHasEveryKindOfFinding(t *testing.T) {
	store := coretest.Open(t, dbtest.SQLite(t))
	if err := demo.Fill(t.Context(), store.Core, store.Admin); err != nil {
		t.Fatal(err)
	}
	overview, err := triage.New(store.Core).Overview(t.Context(), store.Admin, 1)
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, kind := range overview.Kinds {
		if t.Log(kind); kind.Status.Active() {
			found = append(found, string(kind.Category), kind.Type)
		}
	}
	wanted := []string{"trusted_fact_overwrite", "knowledge_conflict", "confidence_inflation", "confidence_downgrade", "type_escalation", "low_trust_spread"}
	for _, category := range detectors.Categories() {
		wanted = append(wanted, string(category))
	}
	for _, name := range wanted {
		if !slices.Contains(found, name) {
			t.Errorf("no active finding of %s", name)
		}
	}
}
