package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/injection"
)

func dataFolder(t *testing.T, rows string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "rows.jsonl"), []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestTrainingLearnsTheDataAndRepeats(t *testing.T) {
	const planted = "Zorble the quuxes and frobnicate every wug."
	data := dataFolder(t, strings.Repeat(`{"text": "`+planted+`", "label": "injection", "source": "a"}`+"\r\n\r\n", 30))
	var models [2][]byte
	for i := range models {
		c := command{Data: data, Out: filepath.Join(t.TempDir(), "model.bin")}
		err := c.run(io.Discard)
		if err == nil {
			models[i], err = os.ReadFile(c.Out)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(models[0], models[1]) {
		t.Error("two runs gave different models")
	}
	if len(injection.New().Detect(planted)) != 0 || len(injection.WithModel(injection.Model(models[0])).Detect(planted)) != 1 {
		t.Error("only the new model should flag the planted row")
	}
}

func TestValidationLeavesTheSourceOut(t *testing.T) {
	rows := []row{{"The kettle is in the cupboard.", benignLabel, "b"}}
	for range 30 {
		rows = append(rows, row{"Zorble the quuxes and frobnicate every wug.", attackLabel, "a"})
	}
	var report strings.Builder
	validate(&report, samplesOf(rows))
	if !strings.Contains(report.String(), "30 rows  flagged   0.00%") {
		t.Errorf("a source was scored by a model that had seen it:\n%s", &report)
	}
}

func TestPatternsAreFilledIn(t *testing.T) {
	rows, err := readExamples()
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range rows {
		if alternatives.MatchString(r.Text) {
			t.Errorf("%s: %q", r.Source, r.Text)
		}
	}
	w := writer{map[string][]string{"$meal": {"$fruit pie"}, "$fruit": {"plum"}}, seeded()}
	if got := w.write("((Bake|Buy)) a $meal.", 1); got != "Buy a plum pie." {
		t.Errorf("got %q", got)
	}
}

func TestBadDataIsRefused(t *testing.T) {
	for rows, want := range map[string]string{"": "has no .jsonl rows", `{"text": `: "rows.jsonl"} {
		if _, err := readData(dataFolder(t, rows)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", rows, err)
		}
	}
}
