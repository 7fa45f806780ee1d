package cli

func serveMemory(*server) error { return nil }
