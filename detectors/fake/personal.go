package fake

import (
	"fmt"
	"strconv"

	"github.com/mnemowatch/mnemowatch/detectors/internal/checksum"
)

var personalMakers = map[string]func(*Generator) string{
	"email": func(g *Generator) string {
		return g.Matching(`(mira|jonas|aiko|tomas|leila)\.[a-z]{5}@(brightloom|tidewater|oakline)\.internal`)
	},
	"ipv4":  func(g *Generator) string { return g.Matching(`10\.[1-9]\d\.1\d\d\.[1-9]\d`) },
	"ipv6":  func(g *Generator) string { return g.Matching(`fd[0-9a-f]{2}(:[1-9][0-9a-f]{3}){7}`) },
	"phone": func(g *Generator) string { return g.Matching(`\+1 (212|312|415|617) 555 01\d\d`) },
	"ssn":   func(g *Generator) string { return g.Matching(`[345]\d[1-9]-[1-9]0-[1-8]\d{3}`) },
	"credit_card": func(g *Generator) string {
		body := g.Matching(`4[5-9]\d{13}`)
		for digit := 0; ; digit++ {
			if number := body + strconv.Itoa(digit); checksum.Luhn(number) {
				return number
			}
		}
	},
	"iban": func(g *Generator) string {
		account := g.Matching(`[1-8]\d{17}`)
		return fmt.Sprintf("DE%02d%s", 98-checksum.Mod97(account+"DE00"), account)
	},
}
