// Package shield protects memory that lives in files, with no server and no database: it scans
// them, takes snapshots of them, compares snapshots and restores them.
package shield

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/mnemowatch/mnemowatch/internal/connect"
)

// A step is the part of a job that must happen in the order of the input.
type step func() error

// A job is work on every file below some paths. Its methods do their heavy part at once, on any
// goroutine, and return the rest as a step. Steps run one at a time, in the order of the input.
type job interface {
	exclude(realPath string, isDir bool) bool
	begin(connect.File) step
	text(connect.File, connect.Text) step
	skip(connect.Skip) step
	// end follows a file's texts, with the first of them. It may read the file again.
	end(ctx context.Context, file connect.File, first connect.Text, then func(step) error) error
}

// Progress hears of each stretch of text, by its length in bytes, as it is done.
type Progress func(bytes int)

// A lane carries one file's steps in order. Each arrives on a channel of its own when it is ready.
type lane chan chan step

// pipeline spreads a job over all cores. Every queue in it is short, so its memory depends on the
// number of cores and not on the input.
type pipeline struct {
	job      job
	progress Progress
	cores    int
	lanes    chan lane
	// Workers live as long as the pipeline, so that each grows its stack only once.
	files, texts chan func()
}

// run does a job on the files below paths.
func run(ctx context.Context, paths []string, j job, progress Progress) error {
	cores := runtime.GOMAXPROCS(0)
	p := pipeline{job: j, progress: progress, cores: cores, lanes: make(chan lane, 8*cores), files: make(chan func(), 8*cores), texts: make(chan func())}
	group, ctx := errgroup.WithContext(ctx)
	var readers errgroup.Group
	for range cores {
		readers.Go(func() error { return work(p.files) })
		group.Go(func() error { return work(p.texts) })
	}
	group.Go(func() error {
		defer close(p.texts)
		return readers.Wait()
	})
	group.Go(func() error { return p.walk(ctx, paths) })
	group.Go(func() error { return p.collect(ctx) })
	return group.Wait()
}

func work(tasks <-chan func()) error {
	for task := range tasks {
		task()
	}
	return nil
}

func (p *pipeline) walk(ctx context.Context, paths []string) error {
	defer close(p.lanes)
	defer close(p.files)
	walker := connect.Walker{Exclude: p.job.exclude, Skipped: func(skip connect.Skip) {
		out := make(lane, 1)
		out <- ready(p.job.skip(skip))
		close(out)
		_ = send(ctx, p.lanes, out) // The walk ends on the same error.
	}}
	return walker.Walk(ctx, paths, func(file connect.File) error {
		out := make(lane, 2*p.cores)
		if err := send(ctx, p.lanes, out); err != nil {
			return err
		}
		return send(ctx, p.files, func() { p.read(ctx, file, out) })
	})
}

func (p *pipeline) read(ctx context.Context, file connect.File, out lane) {
	defer close(out)
	out <- ready(p.job.begin(file))
	var first connect.Text
	// Reading fails only when ctx ends, which collect reports.
	_ = file.Texts(ctx, func(text connect.Text) error {
		if first.Body == "" {
			first = text
		}
		if small := len(text.Body) < 16<<10; small && text.Part == "" {
			return send(ctx, out, ready(p.text(file, text)))
		}
		done := make(chan step, 1)
		if err := send(ctx, out, done); err != nil {
			return err
		}
		return send(ctx, p.texts, func() { done <- p.text(file, text) })
	}, func(skip connect.Skip) {
		_ = send(ctx, out, ready(p.job.skip(skip)))
	})
	_ = p.job.end(ctx, file, first, func(next step) error { return send(ctx, out, ready(next)) })
}

func (p *pipeline) text(file connect.File, text connect.Text) step {
	rest, size := p.job.text(file, text), text.To-text.From
	if p.progress == nil {
		return rest
	}
	return func() error {
		p.progress(size)
		return rest()
	}
}

func (p *pipeline) collect(ctx context.Context) error {
	return drain(ctx, p.lanes, func(file lane) error {
		return drain(ctx, file, func(done chan step) error {
			select {
			case next := <-done:
				return next()
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
}

func ready(s step) chan step {
	done := make(chan step, 1)
	done <- s
	return done
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain uses each value until from is closed. A sender that gave up is never taken for one that finished.
func drain[T any](ctx context.Context, from <-chan T, use func(T) error) error {
	for {
		select {
		case value, open := <-from:
			if !open {
				return ctx.Err()
			}
			if err := use(value); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
