package checksum

import (
	"strings"
	"testing"
)

func TestKnownValues(t *testing.T) {
	if got := CRC62("hello") + " " + CRC62(strings.Repeat("a", 30)); got != "0zNvy2 1yLcDB" {
		t.Errorf("CRC62 gave %s", got)
	}
	if !Luhn("79927398713") || Luhn("79927398710") {
		t.Error("Luhn is wrong")
	}
	if got := Mod97("WEST12345698765432GB82"); got != 1 {
		t.Errorf("Mod97 gave %d", got)
	}
}
