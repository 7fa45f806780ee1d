package cli

func serveSources(*server) error { return nil }
