package standards_test

import (
	"slices"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/standards"
)

func TestEveryBuiltInCategoryHasBothCatalogues(t *testing.T) {
	for _, category := range detectors.Categories() {
		entries := standards.For(category, "")
		for _, catalogue := range []string{standards.OWASP, standards.CWE} {
			if named := len(standards.IDs(entries, catalogue)) > 0; named == (category == detectors.Policy) {
				t.Errorf("%s names an entry of %s: %v", category, catalogue, named)
			}
		}
	}
}

func TestSecretsNameTheirNarrowestWeakness(t *testing.T) {
	for secretType, want := range map[string]string{"private_key": "CWE-321", "hardcoded_password": "CWE-259", "github_token": "CWE-798"} {
		if got := standards.IDs(standards.For(detectors.Secret, secretType), standards.CWE); !slices.Contains(got, want) {
			t.Errorf("%s: got %v, want %s among them", secretType, got, want)
		}
	}
}
