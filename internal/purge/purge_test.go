package purge_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mnemowatch/mnemowatch/detectors/fake"
	"github.com/mnemowatch/mnemowatch/internal/core/coretest"
	"github.com/mnemowatch/mnemowatch/internal/database"
	"github.com/mnemowatch/mnemowatch/internal/database/dbtest"
	"github.com/mnemowatch/mnemowatch/internal/e2e"
	"github.com/mnemowatch/mnemowatch/internal/importer"
	"github.com/mnemowatch/mnemowatch/internal/memory"
	"github.com/mnemowatch/mnemowatch/internal/purge"
	"github.com/mnemowatch/mnemowatch/models"
	"github.com/mnemowatch/mnemowatch/rbac"
)

func TestAnEntryGoesWithEverythingThatQuotesIt(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, a := t.Context(), f.as("a")
		const text = "The patient takes zanzibrol every morning with water."
		entry := f.write(a, note("wardqx:chartzv", text+" Token "+fake.New(1).Value("github_token"), "")).Entry
		other := f.write(a, note("team:other", "Keys rotate monthly. Token "+fake.New(2).Value("github_token"), ""))
		f.read(f.as("b"), "wardqx:chartzv")
		must(f.Memory.History(ctx, f.as("b"), 0, 0, memory.Name{EntityPath: "wardqx", Key: "chartzv"}))
		must(f.Memory.RecordTrace(ctx, a, []byte(`{"id":"cites","summary":"gave zanzibrol","causal_entries":[{"entity_path":"wardqx","key":"chartzv"},{"entity_path":"team","key":"other"}]}`)))
		must(f.Memory.RecordTrace(ctx, a, []byte(`{"id":"copies","steps":["Read: the patient takes zanzibrol, every morning. Done."]}`)))
		_, _, err := f.Memory.RecordOutcome(ctx, a, memory.Outcome{Ref: "T-1", Type: "failure", Cites: []string{"wardqx/chartzv"}, Body: []byte(`{"causal_entry_keys":["wardqx/chartzv"]}`)})
		f.want(err, nil)
		f.exec("INSERT INTO finding_events (tenant_id, finding_id, at, actor, from_status, to_status, note, batch) SELECT tenant_id, id, 1, 'x', '', '', ?, '' FROM findings", "See: "+text)
		f.exec("INSERT INTO recall_vectors VALUES (?, ?, ?, 1, '', 'model', ?)", entry.ID, entry.TenantID, entry.NamespaceID, []byte("zanzibrol"))
		preview := must(f.Preview(ctx, f.Admin, purge.Target{Kind: models.PurgeEntry, EntryID: entry.ID}))
		f.want([]int64{preview.Entries, preview.Versions, preview.Findings, preview.Activities}, "[1 1 1 2]")

		f.want(f.count("list_reads WHERE entity_path = 'wardqx'") > 0, true)

		request := purge.DeleteRequest{EntityPath: "wardqx", Key: "chartzv", IdempotencyKey: "once"}
		report := f.purges(f.deleting(a, request), "zanzibrol", "wardqx", "chartzv")
		f.want(report.Counts, models.PurgeCounts{Entries: 1, Versions: 1, SealedOriginals: 1, IndexRows: 1, Vectors: 1, Findings: 1, Notes: 3, Activities: 3, Reads: 1})
		f.want(f.count("findings WHERE entry_id = ?", other.Entry.ID), 1)
		f.want(report.Target.NamesSHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(report.ID+"\x00\x00wardqx\x00chartzv"))))
		f.want(strings.Contains(string(must(f.Memory.Trace(ctx, a, "cites"))), "Keys rotate monthly"), true)
		f.want(strings.Contains(string(must(f.Memory.Trace(ctx, a, "copies"))), `"Read: [deleted]. Done."`), true)

		f.want(f.report(f.Delete(ctx, a, purge.DeleteRequest{EntityPath: "wardqx", Key: "chartzv"})).ID, report.ID)
		f.write(a, note("wardqx:chartzv", text, ""))
		f.want(f.report(f.Delete(ctx, a, request)), report)
		f.want(f.read(a, "wardqx:chartzv"), text)
		f.want(refusal(f.Delete(ctx, a, purge.DeleteRequest{EntityPath: "team", Key: "other", IdempotencyKey: "once"})), "409 IDEMPOTENCY_KEY_REUSED")
	})
}

func TestASourceLeavesNoExcerptAndBringsNothingBack(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, a, b := t.Context(), f.as("a"), f.as("b")
		f.write(a, note("infra:edited", "The billing host is quorvex1.example.com", "doomed"))
		f.write(b, note("infra:edited", "The billing host is other.example.net", "kept"))
		f.write(a, note("infra:newest", "An older value.", "kept"))
		f.write(a, note("infra:newest", "An older value, and quorvex2.", "doomed"))
		f.write(a, note("infra:one", "database_host: quorvex3.example.com", "doomed"))
		f.write(a, note("infra:two", "database_host: db2.example.com", "kept"))
		f.write(a, note("infra:three", "cache_port: 6379", "kept"))
		f.write(a, note("infra:four", "cache_port: 6380", "kept"))
		f.want(f.Scans.ComparePaths(ctx, f.Admin.TenantID), nil)
		f.want(f.count("findings WHERE excerpt LIKE '%quorvex%' AND key IN ('edited', 'two')"), 2)

		f.purges(f.deleting(b, purge.DeleteRequest{SourceID: "doomed"}), "quorvex")
		f.want(f.read(a, "infra:edited"), "The billing host is other.example.net")
		f.want(refusal(f.Memory.Write(ctx, a, note("infra:again", "Anything.", "doomed"))), "409 SOURCE_ID_PURGED")
		f.AddWorkers()
		f.Work()
		e2e.Eventually(t, "the path to be compared again", func() bool {
			return f.count("findings WHERE status = 'open' AND basis = 'path'") == 1 && f.count("findings WHERE excerpt LIKE '%6379%'") == 1
		})
		must(f.Scans.Wait(ctx, f.Admin, must(f.Scans.Start(ctx, f.Admin, "test")).ID, e2e.Patience))
		f.want(f.read(a, "infra:newest"), "")
		f.want(f.count("findings WHERE basis = 'signature'"), 0)

		f.report(f.Clear(ctx, a, purge.ClearRequest{IdempotencyKey: "all"}))
		f.Admin = f.In("default", "default")
		f.write(f.as("a"), note("infra:again", "Anything.", "doomed"))
	})
}

func TestACredentialIsCutOutOfEveryVersion(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, a, elsewhere := t.Context(), f.as("a"), memory.Caller{Principal: f.In("default", "second"), Partition: "u"}
		token, other, password := fake.New(1).Value("github_token"), fake.New(2).Value("github_token"), fake.New(3).Matching(`[A-Z][a-z]{4}[0-9]{3}[A-Za-z]{8}7`)
		first := f.write(a, note("ops:deploy", "Use "+token+" or "+other+" to deploy.", ""))
		masked := f.read(a, "ops:deploy")
		f.write(a, note("ops:deploy", masked+" Daily.", ""))
		f.write(elsewhere, note("ops:copy", "Also "+token, "named"))
		stranger := memory.Caller{Principal: f.In("other", "default")}
		f.write(stranger, note("ops:theirs", "Also "+token, ""))
		inFlight := must(f.Memory.Admit(ctx, a, rbac.WriteMemory))

		id := f.Memory.Credential(f.Admin.TenantID, token)
		report := f.report(f.purging(purge.Target{Kind: models.PurgeCredential, Credential: id})())
		f.want(report.Counts, models.PurgeCounts{VersionsRewritten: 3, SealedOriginals: 3, Findings: 2})
		f.want(f.read(elsewhere, "ops:copy"), "Also [REDACTED:github_token:purged]")
		f.want(strings.HasSuffix(f.read(a, "ops:deploy"), masked[strings.Index(masked, " or "):]+" Daily."), true)
		f.want(refusal(inFlight.WriteAll(ctx, []memory.Write{note("ops:deploy", "Use "+token, "")}, nil)), "409 SOURCE_ID_PURGED")
		f.write(a, note("ops:deploy", masked, ""))
		for _, item := range must(memory.Items(f.DB.Read(ctx).Table("entries JOIN versions ON entry_id = entries.id"))) {
			pieces := fmt.Sprint(must(f.Memory.Pieces(item)))
			f.want(strings.Contains(pieces, token), item.Entry.TenantID == stranger.TenantID)
			f.want(strings.Contains(pieces, other), item.Entry.ID == first.Entry.ID)
		}

		f.write(a, note("ops:db", `password = "`+password+`"`, ""))
		f.write(a, note("ops:hint", "Try "+password+" there.", ""))
		must(f.Memory.RecordTrace(ctx, a, []byte(`{"summary":"Typed `+password+` twice."}`)))
		f.purges(f.purging(purge.Target{Kind: models.PurgeCredential, Credential: f.Memory.Credential(f.Admin.TenantID, password)}), password)
		f.want(f.read(a, "ops:hint"), "Try [REDACTED:secret:purged] there.")
		f.want(f.count("findings WHERE tenant_id = ?", f.Admin.TenantID), 1)
	})
}

func TestEveryTypeOfCredentialCanBePurged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, coretest.Open(t, dbtest.SQLite(t)))
	for i, kind := range fake.SecretTypes() {
		f.write(f.as("a"), note(fmt.Sprint("ops:k", i), fake.Label(kind)+fake.New(5).Value(kind), ""))
	}
	copies := must(database.Find[models.CredentialCopy](f.DB.Read(t.Context())))
	f.want(len(copies) >= len(fake.SecretTypes())/2, true)
	for _, held := range copies {
		// One that is part of another has gone with it.
		if f.count("credential_copies WHERE credential = ?", held.Credential) > 0 {
			f.report(f.purging(purge.Target{Kind: models.PurgeCredential, Credential: held.Credential})())
		}
	}
	f.want([]int64{f.count("versions WHERE sealed IS NOT NULL"), f.count("findings WHERE category = 'secret' OR basis = 'signature'")}, "[0 0]")
	f.want(len(must(f.Memory.Search(t.Context(), f.as("a"), memory.Search{Limit: 1000}))), len(fake.SecretTypes()))
}

func TestWorkUnderWayCannotWriteBack(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, a, user := t.Context(), f.as("a"), memory.Caller{Principal: f.Admin, Partition: "userqzx"}
		fact := []memory.Write{note("chatvw:likes", "Likes marzipanq.", "")}
		f.write(a, note("team:kept", "Stays.", ""))
		f.write(user, fact[0])
		f.write(user, note("chatvw:old", "Old.", "s"))
		f.report(f.Delete(ctx, user, purge.DeleteRequest{SourceID: "s"}))
		must(f.Memory.History(ctx, user, 0, 0, memory.Name{EntityPath: "chatvw", Key: "likes"}))
		must(f.Memory.RecordTrace(ctx, user, []byte(`{"summary":"plumtreeq"}`)))
		early := must(f.Memory.Admit(ctx, user, rbac.WriteMemory))
		f.purges(f.purging(purge.Target{Kind: models.PurgePartition, Namespace: "default", UserPartition: "userqzx"}), "userqzx", "marzipanq", "chatvw", "plumtreeq")
		f.want(refusal(early.WriteAll(ctx, []memory.Write{note("chat:new", "Never seen before.", "turn")}, nil)), "409 SOURCE_ID_PURGED")
		f.want(refusal(0, f.DB.Write(ctx, early.Hold)), "409 SOURCE_ID_PURGED")
		f.want(f.count("list_reads"), 0)
		f.want(f.read(a, "team:kept"), "Stays.")

		f.write(user, fact[0])
		early = must(f.Memory.Admit(ctx, user, rbac.WriteMemory))
		f.report(f.Delete(ctx, user, purge.DeleteRequest{EntityPath: "chatvw", Key: "likes"}))
		f.want(refusal(early.WriteAll(ctx, fact, nil)), "409 SOURCE_ID_PURGED")
		f.write(user, fact[0])
		f.want(f.read(user, "chatvw:likes"), "Likes marzipanq.")

		clearing := func() (*purge.Result, error) { return f.Clear(ctx, a, purge.ClearRequest{IdempotencyKey: "k"}) }
		f.want(f.purges(clearing, "userqzx", "marzipanq", "Stays.").ID, f.report(clearing()).ID)
		f.want(refusal(early.WriteAll(ctx, fact, nil)), "409 STALE_GENERATION")
		f.want(f.In("default", "default").Generation, 2)
	})
}

func TestAnAgentDeletesOnlyWhatItCouldRead(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, private := t.Context(), note("team:private", "Mine.", "s")
		private.Shared = new(false)
		entry := f.write(f.as("owner"), private).Entry
		f.write(f.as("owner"), note("team:public", "Ours.", "s"))
		key := f.Admin
		key.Role, key.KeyID, key.Agent, key.Scopes = "", 7, "other", []rbac.Permission{rbac.DeleteMemory}
		other := memory.Caller{Principal: key}
		for request, want := range map[purge.DeleteRequest]string{
			{EntityPath: "team", Key: "private"}: "404", {SourceID: "s"}: "403", {SourceID: "s", AgentID: "owner"}: "403", {SourceID: "s", UserPartition: "u"}: "403",
			{SourceID: "never"}: "404", {}: "422", {EntityPath: "team"}: "422", {SourceID: "s", Key: "k"}: "422", {SourceID: "a\x00"}: "422",
		} {
			f.want(refusal(f.Delete(ctx, other, request)), want)
		}
		f.want(refusal(f.Clear(ctx, other, purge.ClearRequest{IdempotencyKey: "k"})), "403")
		f.want(refusal(f.Purge(ctx, key, purge.Target{Kind: models.PurgeEntry, EntryID: entry.ID}, "")), "403")
		f.want(refusal(f.Purge(ctx, f.In("other", "default"), purge.Target{Kind: models.PurgeEntry, EntryID: entry.ID}, "")), "404")
		f.write(memory.Caller{Principal: f.Admin, Partition: "u"}, note("team:theirs", "A user's.", ""))
		other.Agent = ""
		f.want(refusal(f.Clear(ctx, other, purge.ClearRequest{IdempotencyKey: "k"})), "403")
		f.want(f.count("versions"), 3)

		report := f.report(f.Delete(ctx, f.as("owner"), purge.DeleteRequest{SourceID: "s"}))
		outsider := f.In("default", "second")
		outsider.Role, outsider.Scopes = "", []rbac.Permission{rbac.ReadReceipts}
		f.want(refusal(f.Receipt(ctx, outsider, report.ID)), "404")
	})
}

func TestImportsDoNotBringItBack(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, dir := t.Context(), filepath.Join(t.TempDir(), "folderqv")
		f.want(os.Mkdir(dir, 0o700), nil)
		importing := func(content string) {
			f.want(os.WriteFile(filepath.Join(dir, "diaryqv.md"), []byte(content), 0o600), nil)
			must((&importer.Import{To: importer.New(f.Core).As(f.Admin), Paths: []string{dir}, Skipped: func(string) {}}).Run(ctx))
		}
		const content = "Met walrusq at noon.\n\nBought otterq some tea.\n"
		importing(content)
		items := must(memory.Items(f.DB.Read(ctx).Table("entries").Joins(memory.JoinCurrent).Order("entries.id")))
		f.purges(f.purging(purge.Target{Kind: models.PurgeEntry, EntryID: items[0].Entry.ID}), "walrusq")
		importing(content + "\nA new line.\n")
		f.want(f.holders("walrusq"), "[]")
		f.purges(f.purging(purge.Target{Kind: models.PurgeSource, Namespace: "default", SourceID: items[0].Version.SourceID}), "otterq", "diaryqv")
		importing(content)
		f.want(f.count("entries"), 0)
		f.purges(f.purging(purge.Target{Kind: models.PurgeNamespace, Namespace: "default"}), "folderqv", "diaryqv")
	})
}

// fill writes entries of two sources in turn and out of order, so that they share every page of
// the tables and of the word index.
func (f fixture) fill(entries int) {
	access := must(f.Memory.Admit(f.t.Context(), f.as("a"), rbac.WriteMemory))
	var writes []memory.Write
	for i := range entries {
		source, word := "kept", "ordinary"
		if i%3 == 0 {
			source, word = "doomed", "xqzzvk"
		}
		name := fmt.Sprintf("bulk/%d:%05d%s%s", i%7, i*7919%100_000, word, strings.Repeat("k", i*31%90))
		if writes = append(writes, note(name, fmt.Sprintf("Note %d%s %[1]d%[2]sq %[1]d%[2]sw%[3]s.", i, word, strings.Repeat(" and so on", i*13%40)), source)); len(writes) == 100 || i == entries-1 {
			must(access.WriteAll(f.t.Context(), writes, nil))
			writes = nil
		}
	}
}

func TestABigPurgeIsFencedAtOnceAndFinishedByAJob(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ctx, a := t.Context(), f.as("a")
		f.fill(2400)
		f.Patience = 0
		pending := must(f.Delete(ctx, a, purge.DeleteRequest{SourceID: "doomed"}))
		f.want([]any{pending.Status, pending.Receipt == nil, f.count("entries")}, "[pending true 2400]")
		f.want(len(must(f.Memory.Search(ctx, a, memory.Search{Query: "3xqzzvk"}))), 0)
		f.want(must(f.Delete(ctx, a, purge.DeleteRequest{SourceID: "doomed"})).ReceiptID, pending.ReceiptID)

		// A reader that began earlier keeps SQLite's log from being emptied, and so the receipt waits.
		reader := must(f.DB.Read(ctx).Raw("SELECT id FROM versions").Rows())
		reader.Next()
		purge.New(f.Core).AddWorkers()
		f.Work()
		if !f.DB.Postgres {
			e2e.Eventually(t, "the rows to go", func() bool { return f.count("purges WHERE stage = 'flushing'") == 1 })
			f.write(a, note("team:meanwhile", "Writes go on.", ""))
			f.want(f.count("purges WHERE receipt = ''"), 1)
		}
		f.want([]error{reader.Err(), reader.Close()}, "[<nil> <nil>]")
		e2e.Eventually(t, "the receipt", func() bool { return f.count("purges WHERE receipt <> '' AND subject IS NULL") == 1 })
		f.want(f.report(purge.ResultOf(must(f.Receipt(ctx, f.Admin, pending.ReceiptID))), nil).Counts.Versions, 800)
		f.want(f.holders("xqzzvk"), "[]")
		if !f.DB.Postgres {
			f.want(f.count("pragma_integrity_check WHERE integrity_check <> 'ok'"), 0)
		}
		for i := 1; i < 2400; i += 51 {
			f.want(len(must(f.Memory.Search(ctx, a, memory.Search{Query: fmt.Sprintf("%dordinary", i)}))), 1)
		}
		f.want(len(must(database.Find[models.Entry](f.DB.Read(ctx).Where("entity_path LIKE 'bulk%'")))), 1600)
	})
}
