// Package e2e_test tries mnemowatch from outside, a file per feature. It is one package so that
// the binary is built once.
package e2e_test

import (
	"testing"

	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }
