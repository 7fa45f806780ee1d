// Package static embeds and serves the dashboard's stylesheet, scripts and icons.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

//go:embed app.css app.js logo.svg lib
var files embed.FS

var edition = sync.OnceValue(func() string {
	digest := sha256.New()
	// Embedded files cannot fail to read; a directory adds nothing.
	_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(name)
		digest.Write(content)
		return nil
	})
	return hex.EncodeToString(digest.Sum(nil)[:5])
})

// URL is a file's address. It changes whenever the files do, so browsers may keep them for good.
func URL(name string) string { return "/static/" + name + "?v=" + edition() }

// Handler serves the files under /static/.
func Handler() http.Handler {
	server := http.StripPrefix("/static/", http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/") {
			http.NotFound(w, r)
			return
		}
		if r.URL.Query().Get("v") == edition() {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		server.ServeHTTP(w, r)
	})
}
