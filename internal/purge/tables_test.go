package purge_test

import (
	"slices"
	"strings"
	"testing"
)

// purgedTables can hold memory or its names, and a deletion removes or rewrites their rows.
var purgedTables = strings.Fields(`entries versions entry_words recall_vectors findings finding_events finding_tallies
	credential_copies reads list_reads activities citations origins origin_files write_backs`)

// contentFreeTables hold ids, keyed hashes, counts, or what people set up.
var contentFreeTables = strings.Fields(`tombstones purges origin_records recall_changes deliveries responses response_steps
	proxy_turns proxy_receipts credentials vendor_turns audit_events audit_checkpoints scans scan_cursors scan_parts
	tenants namespaces wrapped_keys rules allowlist_entries integrations providers
	users memberships sessions invitations api_keys sign_in_attempts goose_db_version`)

func TestEveryTableIsPurgedOrHoldsNoMemory(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for _, table := range f.tables() {
			// Jobs hold ids only.
			if !slices.Contains(purgedTables, table) && !slices.Contains(contentFreeTables, table) && !strings.HasPrefix(table, "river_") {
				t.Errorf("table %s is new: have deletions cover it, or list it as holding no memory", table)
			}
		}
	})
}
