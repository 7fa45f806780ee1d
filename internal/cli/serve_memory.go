package cli

import "github.com/mnemowatch/mnemowatch/handlers/api"

func serveMemory(s *server) error {
	api.MountEntries(s.API, s.Memory)
	api.MountActivities(s.API, s.Memory)
	api.MountScans(s.API, s.Scans)
	return nil
}
