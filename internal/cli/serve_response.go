package cli

func serveResponse(*server) error { return nil }
