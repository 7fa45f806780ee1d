package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
)

// command runs the binary on a store, and returns its time and its peak memory in MB.
func command(b *testing.B, config database.Config, args ...string) (took time.Duration, peak float64) {
	run := e2e.Command(b, append(args, "--data", config.Dir, "--database-url", config.URL)...)
	began, ended := time.Now(), make(chan error)
	check(run.Start())
	go func() { ended <- run.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%v: %v", args, err)
			}
			return time.Since(began), peak
		case <-time.After(20 * time.Millisecond):
			peak = max(peak, peakMemory(run.Process.Pid))
		}
	}
}

// peakMemory is 0 except on Linux. The figure that wait gives would include this process's memory.
func peakMemory(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if found := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status); found != nil {
		return must(strconv.ParseFloat(string(found[1]), 64)) / 1024
	}
	return 0
}
