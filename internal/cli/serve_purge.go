package cli

func servePurge(*server) error { return nil }
