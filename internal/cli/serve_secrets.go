package cli

func serveSecrets(*server) error { return nil }
