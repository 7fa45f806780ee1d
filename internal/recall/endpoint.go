package recall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/mnemowatch/mnemowatch/internal/outbound"
)

// EmbeddingSettings name an OpenAI-compatible embeddings endpoint. The tags make each a flag.
type EmbeddingSettings struct {
	EmbeddingsURL   string `env:"MNEMOWATCH_EMBEDDINGS_URL" placeholder:"URL" group:"Recall" help:"OpenAI-compatible API that lets recall match by meaning, such as https://api.openai.com/v1. It is sent all memory, redacted."`
	EmbeddingsModel string `env:"MNEMOWATCH_EMBEDDINGS_MODEL" default:"text-embedding-3-small" group:"Recall" help:"The model to ask for."`
	EmbeddingsKey   string `env:"MNEMOWATCH_EMBEDDINGS_KEY" placeholder:"KEY" group:"Recall" help:"The endpoint's API key. Prefer the variable: other users can see flags."`
}

type endpoint struct {
	url, model, key string
	client          *outbound.Client
}

func newEndpoint(settings EmbeddingSettings, guard outbound.Guard) (*endpoint, error) {
	address, err := guard.CheckURL("--embeddings-url", settings.EmbeddingsURL)
	if err != nil {
		return nil, fmt.Errorf("--embeddings-url: %w", err)
	}
	if address.Path = strings.TrimSuffix(address.Path, "/"); address.Path == "" {
		address.Path = "/v1"
	}
	address.Path = strings.TrimSuffix(address.Path, "/embeddings") + "/embeddings"
	return &endpoint{address.String(), settings.EmbeddingsModel, settings.EmbeddingsKey, guard.Client()}, nil
}

// A vector has length 1.
type vector []float32

func (v vector) cosine(other vector) (sum float32) {
	for i := range min(len(v), len(other)) {
		sum += v[i] * other[i]
	}
	return sum
}

var (
	errInputRefused = errors.New("the embeddings endpoint refused the request: check --embeddings-model")
	errBadReply     = errors.New("the embeddings endpoint did not answer with a vector for each text")
)

// embed returns a vector for each text, all of which must be redacted.
func (e *endpoint) embed(ctx context.Context, texts []string) ([]vector, error) {
	body, _ := json.Marshal(struct {
		Model  string   `json:"model"`
		Input  []string `json:"input"`
		Format string   `json:"encoding_format"`
	}{e.model, texts, "float"})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.key != "" {
		request.Header.Set("Authorization", "Bearer "+e.key)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		const longestReply = 32 << 20
		return readVectors(io.LimitReader(response.Body, longestReply), len(texts))
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return nil, errInputRefused
	}
	return nil, fmt.Errorf("the embeddings endpoint answered with status %d", response.StatusCode)
}

func readVectors(body io.Reader, count int) ([]vector, error) {
	var reply struct {
		Data []struct {
			Index     int
			Embedding vector
		}
	}
	if json.NewDecoder(body).Decode(&reply) != nil {
		return nil, errBadReply
	}
	vectors := make([]vector, count)
	for _, item := range reply.Data {
		length := math.Sqrt(float64(item.Embedding.cosine(item.Embedding)))
		if item.Index < 0 || item.Index >= count || length == 0 || math.IsInf(length, 0) {
			return nil, errBadReply
		}
		for i := range item.Embedding {
			item.Embedding[i] /= float32(length)
		}
		vectors[item.Index] = item.Embedding
	}
	if slices.ContainsFunc(vectors, func(v vector) bool { return v == nil || len(v) != len(vectors[0]) }) {
		return nil, errBadReply
	}
	return vectors, nil
}
