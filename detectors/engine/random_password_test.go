package engine_test

import (
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
	"github.com/mnemowatch/mnemowatch/detectors/fake"
)

func TestRandomPasswordsWithNoDigitAreFound(t *testing.T) {
	secrets, random := engine.New(detectors.Secret), fake.New(1)
	const tried = 2000
	missed := 0
	for range tried {
		if len(secrets.Scan("text: password="+random.Matching(`[A-Za-z]{14}!`))) == 0 {
			missed++
		}
	}
	// Some read as words by chance.
	if missed > tried/200 {
		t.Errorf("%d of %d were missed", missed, tried)
	}
	for _, name := range []string{"getDBPassword", "userPassword!", "DEFAULTPASSWORD"} {
		if found := secrets.Scan("password = " + name); len(found) > 0 {
			t.Errorf("%s passed for a password", name)
		}
	}
}
