// Package local is the proxy on a user's machine. The provider's credential goes only to the
// provider, and memory is asked of a mnemowatch server.
package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Config is the proxy's file.
type Config struct {
	ClientToken string         `toml:"client_token"`
	Memory      MemoryConfig   `toml:"memory"`
	OpenAI      ProviderConfig `toml:"openai"`
	Anthropic   ProviderConfig `toml:"anthropic"`
}

// MemoryConfig names the mnemowatch server.
type MemoryConfig struct {
	URL string `toml:"url"`
	Key string `toml:"key"`
}

// ProviderConfig names a provider. One with no credential is not used.
type ProviderConfig struct {
	URL        string `toml:"url"`
	Credential string `toml:"credential"`
}

const template = `# What your applications send as their API key.
client_token = %q

[memory]
url = "http://127.0.0.1:8741"
# An API key with the scopes proxy, memory:read and memory:write.
key = ""

# Fill in one provider, or both.
[openai]
url = "https://api.openai.com/v1"
credential = ""

[anthropic]
url = "https://api.anthropic.com"
credential = ""
`

// Create writes a file to fill in, with a new client token. It replaces nothing.
func Create(path string) (clientToken string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s exists already: edit it, or choose another with --config", path)
	} else if err != nil {
		return "", err
	}
	clientToken = "mwl_" + strings.ToLower(rand.Text())
	_, err = fmt.Fprintf(file, template, clientToken)
	return clientToken, errors.Join(err, file.Close())
}

// Load reads a file that only its owner can use. decode turns its bytes into UTF-8.
func Load(path string, decode func(io.Reader) io.Reader) (config Config, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return config, fmt.Errorf("there is no config file at %s: make one with mnemowatch proxy init", path)
	} else if err != nil {
		return config, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return config, err
	}
	// Windows has no such bits: a file in the user's profile is private by its ACL.
	if mode := info.Mode().Perm(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		return config, fmt.Errorf("others can read or change %s (mode %04o), which holds credentials: run chmod 600 on it", path, mode)
	}
	// The library's messages can quote the file.
	err = toml.NewDecoder(decode(io.LimitReader(file, 1<<20))).DisallowUnknownFields().Decode(&config)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return config, fmt.Errorf("%s, line %d: no such setting; there are client_token, [memory] url and key, and [openai] and [anthropic] url and credential", path, line)
	} else if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return config, fmt.Errorf(`%s, line %d: write each setting once, as name = "value"`, path, line)
	} else if err != nil {
		return config, fmt.Errorf(`%s cannot be read as TOML: write each setting once, as name = "value"`, path)
	}
	return config, nil
}
