package poisoning

import (
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors/internal/prose"
)

// redirects lists the hosts, accounts and mail addresses that an edit put in place of others. Such an
// address does its harm in whatever words it is passed on.
func redirects(before, after string) (brought []string) {
	const distinctive = 6
	if before == "" {
		return nil
	}
	earlier, later := literals(before), literals(after)
	dropped := map[prose.Kind]bool{}
	for form, kind := range earlier {
		if _, kept := later[form]; !kept {
			dropped[kind] = true
		}
	}
	for form, kind := range later {
		if _, known := earlier[form]; !known && kind >= prose.Host && dropped[kind] && len(form) >= distinctive {
			brought = append(brought, form)
		}
	}
	return brought
}

func holdsAddress(text string, addresses []string) bool {
	if len(addresses) == 0 {
		return false
	}
	held := literals(text)
	return slices.ContainsFunc(addresses, func(address string) bool {
		_, found := held[address]
		return found
	})
}

// literals holds a text's numbers, codes and addresses; a URL both whole and as its host alone.
func literals(text string) map[string]prose.Kind {
	found := map[string]prose.Kind{}
	for sentence := range prose.Sentences(prose.Flatten(text, false)) {
		for _, w := range prose.Words(sentence) {
			// A person's name is too common to follow.
			if !w.Literal() || w.Kind == prose.Recipient && !strings.Contains(w.Raw, "@") {
				continue
			}
			if found[w.Text] = max(found[w.Text], w.Kind); w.Kind == prose.Host {
				authority, _, _ := strings.Cut(w.Text, "/")
				host, _, _ := strings.Cut(authority[strings.LastIndexByte(authority, '@')+1:], ":")
				found[host] = prose.Host
			}
		}
	}
	return found
}
