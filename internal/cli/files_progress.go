package cli

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/mnemowatch/mnemowatch/internal/connect"
	"github.com/mnemowatch/mnemowatch/internal/shield"
)

// watchFiles reports skipped files on standard error and, if that is a terminal and the run is a
// long one, draws a progress bar there. Call stop before printing the result.
func watchFiles(ctx context.Context, to *console, paths []string) (watch shield.Watch, stop func()) {
	if file, ok := to.Err.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return shield.Watch{Skipped: func(message string) { fmt.Fprintln(to.Err, message) }}, func() {}
	}
	var done atomic.Int64
	var bar atomic.Pointer[progressbar.ProgressBar]
	var drawing sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	drawing.Go(func() {
		for pause := 500 * time.Millisecond; ; pause = 100 * time.Millisecond {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if bar.Load() == nil {
				bar.Store(progressbar.NewOptions64(totalBytes(ctx, paths), progressbar.OptionSetWriter(to.Err),
					progressbar.OptionSetElapsedTime(false), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(24)))
			}
			// Compressed files hold more than their size, so the bar waits just short of its end.
			_ = bar.Load().Set64(min(done.Load(), bar.Load().GetMax64()-1))
		}
	})
	clearBar := func() {
		if drawn := bar.Load(); drawn != nil {
			_ = drawn.Clear()
		}
	}
	watch.Progress = func(bytes int) { done.Add(int64(bytes)) }
	watch.Skipped = func(message string) {
		clearBar()
		fmt.Fprintln(to.Err, message)
	}
	return watch, func() {
		cancel()
		drawing.Wait()
		clearBar()
	}
}

func totalBytes(ctx context.Context, paths []string) int64 {
	total := int64(1)
	// The run itself reports whatever goes wrong here.
	_ = connect.Walker{Skipped: func(connect.Skip) {}}.Walk(ctx, paths, func(file connect.File) error {
		total += file.Size
		return nil
	})
	return total
}
