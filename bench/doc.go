// Package bench holds the benchmarks of a whole server. docs/performance.md says how to run them.
package bench
