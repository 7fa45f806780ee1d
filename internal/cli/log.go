package cli

import (
	"io"
	"log/slog"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/engine"
)

// LogFlags shape the server's log.
type LogFlags struct {
	LogLevel  slog.Level `env:"MNEMOWATCH_LOG_LEVEL" default:"info" group:"Monitoring" help:"Least level to log: debug, info, warn or error."`
	LogFormat string     `env:"MNEMOWATCH_LOG_FORMAT" default:"text" enum:"text,json" group:"Monitoring" help:"Format of the log on stderr: text or json."`
}

func (f LogFlags) logger(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.LogLevel, ReplaceAttr: redactError}
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// redactError masks secrets in logged errors: a library's may quote whatever it was given.
func redactError(_ []string, attribute slog.Attr) slog.Attr {
	if attribute.Key != "error" {
		return attribute
	}
	text := attribute.Value.String()
	matches := engine.New(detectors.Secret, detectors.PII).Scan(text)
	return slog.String(attribute.Key, detectors.Redact(text, matches, detectors.MaskSensitive))
}
