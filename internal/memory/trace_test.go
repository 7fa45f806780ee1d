package memory_test

import "testing"

func TestATracesIDTakesRetriesButNoOtherTrace(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		const trace = `{"id":"t","summary":"paid","causal_entries":[{"entity_path":"team","key":"limit"}]}`
		must(f.Memory.RecordTrace(t.Context(), f.as("a"), []byte(trace)))
		f.write("b", "limit", "500")
		must(f.Memory.RecordTrace(t.Context(), f.as("a"), []byte(trace)))
		_, err := f.Memory.RecordTrace(t.Context(), f.as("a"), []byte(`{"id":"t","summary":"refunded"}`))
		wantCode(t, err, "TRACE_EXISTS")
		_, err = f.Memory.RecordTrace(t.Context(), f.as("b"), []byte(trace))
		wantCode(t, err, "TRACE_EXISTS")
		if f.count("activities") != 1 {
			t.Error("a retry was stored")
		}
	})
}
