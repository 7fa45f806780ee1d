package engine

import (
	"slices"
	"sync"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/anomaly"
	"github.com/mnemowatch/mnemowatch/detectors/burst"
	"github.com/mnemowatch/mnemowatch/detectors/contradiction"
	"github.com/mnemowatch/mnemowatch/detectors/injection"
	"github.com/mnemowatch/mnemowatch/detectors/pii"
	"github.com/mnemowatch/mnemowatch/detectors/poisoning"
	"github.com/mnemowatch/mnemowatch/detectors/rules"
	"github.com/mnemowatch/mnemowatch/detectors/secret"
)

var (
	ownTypes = sync.OnceValue(func() map[string]detectors.Info {
		return byType(slices.Concat(secret.Types(), pii.Types(), injection.Types(), anomaly.Types(), poisoning.Types(), rules.Types(),
			contradiction.Types(), burst.Types()))
	})
	packTypes = sync.OnceValue(func() map[string]detectors.Info { return byType(secret.PackTypes()) })
)

func byType(types []detectors.Info) map[string]detectors.Info {
	index := make(map[string]detectors.Info, len(types))
	for _, info := range types {
		index[info.Type] = info
	}
	return index
}

// Describe explains a type of match, and reports whether the type is a built-in one.
func Describe(matchType string) (detectors.Info, bool) {
	if info, ok := ownTypes()[matchType]; ok {
		return info, true
	}
	if info, ok := packTypes()[matchType]; ok {
		return info, true
	}
	return detectors.Info{Type: matchType, Title: matchType}, false
}
