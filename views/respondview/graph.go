package respondview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mnemowatch/mnemowatch/internal/respond"
	"github.com/mnemowatch/mnemowatch/views"
)

// The graph runs downwards: the origin, then for each hop a row of readers and a row of what they
// did. A full row keeps its weightiest nodes and folds the rest into one.
const (
	nodeWidth, entryHeight, agentHeight = 156, 44, 28
	columnGap, rowGap, gutter, margin   = 12, 34, 52, 8
	nodesARow, hopsDrawn, labelLength   = 6, 6, 21
)

type node struct {
	label, detail, title, url string
	tone                      views.Tone
	// weight decides which nodes a full row keeps.
	weight       int
	x, y, height int
	parents      []*edge
	// foldedInto stands for the node in a full row.
	foldedInto *node
}

func (n *node) drawn() *node { return cmp.Or(n.foldedInto, n) }

type edge struct {
	from, to *node
	// link is empty for a read.
	link respond.Link
	tone views.Tone
}

func (e *edge) path() string {
	x1, y1, x2, y2 := e.from.x+nodeWidth/2, e.from.y+e.from.height, e.to.x+nodeWidth/2, e.to.y
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1, (y1+y2)/2, x2, (y1+y2)/2, x2, y2)
}

func (e *edge) stroke() string {
	return map[respond.Link]string{respond.Cited: "dashed", respond.Followed: "dotted"}[e.link]
}

type band struct {
	label string
	y     int
}

type graph struct {
	width, height int
	nodes         []*node
	edges         []*edge
	bands         []band
	// deeper says that there are hops below those drawn.
	deeper bool
}

type nodeKey struct {
	row int
	// id is an entry's, or an outcome's negated.
	id    int64
	agent string
}

type builder struct {
	Traced
	rows  [2*hopsDrawn + 1][]*node
	byKey map[nodeKey]*node
	graph
}

func (b *builder) node(key nodeKey, made node) *node {
	if key.row >= len(b.rows) {
		b.deeper = true
		return &made
	}
	if b.byKey[key] == nil {
		b.byKey[key], b.rows[key.row] = &made, append(b.rows[key.row], &made)
	}
	return b.byKey[key]
}

func (b *builder) entry(w *respond.Write) *node {
	made := node{
		label: w.Entry.Key, detail: w.Entry.EntityPath, url: versionURL(w.Item), height: entryHeight,
		title: fmt.Sprintf("%s/%s: %s", w.Entry.EntityPath, w.Entry.Key, cmp.Or(w.Link, "origin")),
	}
	n := b.node(nodeKey{row: 2 * w.Hop, id: w.Entry.ID}, made)
	if w.Tainted && n.tone != views.Danger {
		n.tone, n.weight = views.Danger, 4
		if standing := b.standing(w); standing != respond.Served {
			n.tone, n.detail = views.OK, string(standing)
		} else {
			n.detail = made.detail
		}
	}
	return n
}

func (b *builder) agent(name string, hop int) *node {
	return b.node(nodeKey{row: 2*hop - 1, agent: name}, node{label: name, title: name, url: AgentURL(name), tone: views.Accent, height: agentHeight})
}

func join(from, to *node, link respond.Link, tone views.Tone) {
	to.parents = append(to.parents, &edge{from, to, link, tone})
}

func (t Traced) graph() graph {
	b := &builder{Traced: t, byKey: map[nodeKey]*node{}}
	for _, w := range t.Origins {
		b.entry(w)
	}
	for _, w := range t.Writes {
		if n := b.entry(w); w.Hop > w.Source.Hop {
			join(b.agent(w.Version.AgentID, w.Hop), n, w.Link, toneIf(w.Tainted, views.Danger))
		}
	}
	for _, o := range t.Outcomes {
		made := node{label: outcomeName(o), detail: outcomeKind(o), title: outcomeName(o) + ": " + string(o.Link), tone: views.Violet, weight: 1, height: entryHeight}
		if made.url = SubjectURL(t.Subject, "blast-radius", "view", "outcomes") + "#details"; o.Failed() {
			made.weight = 3
		}
		join(b.agent(o.AgentID, o.Hop()), b.node(nodeKey{row: 2 * o.Hop(), id: -o.ID}, made), o.Link, views.Violet)
	}
	nearest := map[string]int{}
	for _, r := range t.Readings {
		// An agent that reads on and does nothing with it is drawn once.
		if nearest[r.AgentID] = cmp.Or(nearest[r.AgentID], r.Hop()); nearest[r.AgentID] == r.Hop() || b.byKey[nodeKey{row: 2*r.Hop() - 1, agent: r.AgentID}] != nil {
			join(b.entry(r.Of), b.agent(r.AgentID, r.Hop()), "", views.Accent)
		}
	}
	for _, o := range t.Outcomes {
		if agent := b.agent(o.AgentID, o.Hop()); len(agent.parents) == 0 {
			join(b.entry(o.Source), agent, respond.Cited, views.Violet)
		}
	}
	b.fold()
	b.place()
	return b.graph
}

// fold works upwards, so that what leads to a weighty node is weighty too.
func (b *builder) fold() {
	for i, row := range slices.Backward(b.rows[:]) {
		for _, n := range row {
			for _, e := range n.parents {
				e.from.weight = max(e.from.weight, n.weight+1)
			}
		}
		if len(row) <= nodesARow {
			continue
		}
		slices.SortStableFunc(row, func(a, b *node) int { return b.weight - a.weight })
		rest := row[nodesARow-1:]
		more := &node{label: views.Number(len(rest)) + " more agents", tone: views.Accent, height: rest[0].height, weight: -1}
		view := "readers"
		if i%2 == 0 {
			view, more.label, more.tone = "writes", views.Number(len(rest))+" more", views.Neutral
			more.detail = views.Count(countOf(rest, func(n *node) bool { return n.tone == views.Danger }), "served copy", "served copies")
		}
		more.title, more.url = more.label, SubjectURL(b.Subject, "blast-radius", "view", view)+"#details"
		for _, n := range rest {
			if n.foldedInto, more.parents = more, append(more.parents, n.parents...); n.tone == views.Danger {
				more.tone = views.Danger
			}
		}
		b.rows[i] = append(row[:nodesARow-1:nodesARow-1], more)
	}
}

// place puts each node below those that lead to it.
func (b *builder) place() {
	const step = nodeWidth + columnGap
	columns := 3
	for _, row := range b.rows {
		columns = max(columns, len(row))
	}
	b.width, b.height = gutter+columns*step, margin
	for i, row := range b.rows {
		if len(row) == 0 {
			continue
		}
		if i == 0 {
			b.bands = append(b.bands, band{"Origin", b.height})
		} else if i%2 == 1 {
			b.bands = append(b.bands, band{fmt.Sprint("Hop ", (i+1)/2), b.height})
		}
		for _, n := range row {
			n.x, n.y = b.connect(n), b.height
		}
		slices.SortStableFunc(row, func(a, b *node) int { return cmp.Or(min(b.weight, 0)-min(a.weight, 0), a.x-b.x) })
		// The row stays together, as near as it fits to where its nodes would like to be.
		wanted := 0
		for _, n := range row {
			wanted += n.x
		}
		left := min(max(wanted/len(row)-(len(row)-1)*step/2, gutter), b.width-len(row)*step)
		for column, n := range row {
			n.x = left + column*step
		}
		b.nodes, b.height = append(b.nodes, row...), b.height+row[0].height+rowGap
	}
	b.height += margin - rowGap
}

// connect draws a node's edges, one from each parent, and returns the middle of those parents.
func (b *builder) connect(n *node) (x int) {
	strongest := map[*node]*edge{}
	for _, e := range n.parents {
		e.from, e.to = e.from.drawn(), n
		if known := strongest[e.from]; known == nil {
			strongest[e.from], b.edges, x = e, append(b.edges, e), x+e.from.x
		} else if e.tone == views.Danger {
			*known = *e
		}
	}
	if len(strongest) == 0 {
		return (gutter + b.width - nodeWidth - columnGap) / 2
	}
	return x / len(strongest)
}

// fit shortens a label to its node. It keeps both ends, as names often differ only in their last part.
func fit(label string, length int) string {
	const firstWide = 0x1100
	runes := []rune(views.Visible(label))
	if slices.ContainsFunc(runes, func(r rune) bool { return r >= firstWide }) {
		length /= 2
	}
	if len(runes) <= length {
		return string(runes)
	}
	return string(runes[:length/2]) + "…" + string(runes[len(runes)-length/2:])
}
