package connect

import (
	"bufio"
	"encoding/binary"
	"hash/maphash"
	"io"
	"math"
	"os"
	"strings"
)

// The layouts here are those of https://sqlite.org/fileformat2.html.
const (
	walHeaderBytes   = 32
	frameHeaderBytes = 24
	// maxRemains bounds the memory spent on telling copies from deletions.
	maxRemains = 1 << 20
	// strayBytes is how much of the next cell's header can pass for the end of a cell's text.
	strayBytes = 3
)

// writeRemains writes the text that a SQLite file holds outside its live rows: in free pages, in the
// gaps of used ones, and in the versions of pages that its logs keep. With all, live text is written too.
func writeRemains(out *bufio.Writer, path string, all bool) error {
	db := openPages(path)
	defer db.close()
	write := func(run string) error {
		_, _ = out.WriteString(run)
		_, err := out.WriteString("\n\n")
		return err
	}
	if all || db.pageSize == 0 {
		return eachRawRun(write, db.main, db.wal, db.journal)
	}
	// Moving a row leaves a copy behind, which is no deletion.
	seed := maphash.MakeSeed()
	forms := func(run string) (ids [strayBytes + 1]uint64) {
		for i := range ids {
			ids[i] = maphash.String(seed, run[:len(run)-i])
		}
		return ids
	}
	isLive := map[uint64]bool{}
	// openings spares hashing the live runs that begin as no other does.
	openings := map[string]bool{}
	err := db.eachRun(false, func(run string) error {
		if len(isLive) < maxRemains {
			openings[strings.Clone(run[:minRun-strayBytes])] = true
			for _, id := range forms(run) {
				isLive[id] = false
			}
		}
		return nil
	})
	if err != nil || len(isLive) == 0 {
		return err
	}
	err = db.eachRun(true, func(run string) error {
		if !openings[run[:minRun-strayBytes]] {
			return nil
		}
		for _, id := range forms(run) {
			if _, candidate := isLive[id]; candidate {
				isLive[id] = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return db.eachRun(false, func(run string) error {
		ids := forms(run)
		for _, id := range ids {
			if isLive[id] {
				return nil
			}
		}
		if _, tracked := isLive[ids[0]]; tracked {
			isLive[ids[0]] = true
		}
		return write(run)
	})
}

// pages is a SQLite database as bytes. A file that is not there is nil.
type pages struct {
	main, wal, journal *os.File
	pageSize           int64
	// latest is where in the log each page's committed version is.
	latest map[uint32]int64
	// count is how many pages the database has, and free which of them are unused.
	count uint32
	free  map[uint32]bool
}

func openPages(path string) *pages {
	open := func(path string) (file *os.File) {
		if exists(path) {
			file, _ = os.Open(path)
		}
		return file
	}
	db := &pages{main: open(path), wal: open(path + "-wal"), journal: open(path + "-journal"), latest: map[uint32]int64{}, free: map[uint32]bool{}}
	header := readAt(db.main, 0, 100)
	if header == "" {
		return db
	}
	size := int64(number16(header, 16))
	if size == 1 {
		size = 1 << 16
	}
	if info, err := db.main.Stat(); err == nil && size >= 512 {
		db.pageSize, db.count = size, uint32(info.Size()/size)
		db.readLog()
		db.readFreeList()
	}
	return db
}

func (db *pages) close() {
	for _, file := range []*os.File{db.main, db.wal, db.journal} {
		_ = file.Close()
	}
}

// readAt returns size bytes, or none.
func readAt(file *os.File, offset, size int64) string {
	buffer := make([]byte, size)
	if _, err := file.ReadAt(buffer, offset); err != nil {
		return ""
	}
	return frozen(buffer)
}

func number16(data string, at int) int    { return int(binary.BigEndian.Uint16([]byte(data[at : at+2]))) }
func number32(data string, at int) uint32 { return binary.BigEndian.Uint32([]byte(data[at : at+4])) }

func (db *pages) readLog() {
	header := readAt(db.wal, 0, walHeaderBytes)
	uncommitted := map[uint32]int64{}
	for offset := int64(walHeaderBytes); header != ""; offset += frameHeaderBytes + db.pageSize {
		frame := readAt(db.wal, offset, frameHeaderBytes)
		if frame == "" || frame[8:16] != header[16:24] {
			return
		}
		uncommitted[number32(frame, 0)] = offset + frameHeaderBytes
		if count := number32(frame, 4); count > 0 {
			for page, at := range uncommitted {
				db.latest[page] = at
			}
			db.count = count
			clear(uncommitted)
		}
	}
}

func (db *pages) page(number uint32) string {
	if offset, logged := db.latest[number]; logged {
		return readAt(db.wal, offset, db.pageSize)
	}
	return readAt(db.main, (int64(number)-1)*db.pageSize, db.pageSize)
}

func (db *pages) readFreeList() {
	first := db.page(1)
	if first == "" {
		return
	}
	for trunk := number32(first, 32); trunk != 0 && !db.free[trunk]; {
		page := db.page(trunk)
		if page == "" {
			return
		}
		db.free[trunk] = true
		for i := range min(int(number32(page, 4)), len(page)/4-2) {
			db.free[number32(page, 8+4*i)] = true
		}
		trunk = number32(page, 0)
	}
}

// eachRun yields the text of the database's live bytes, or of all the others.
func (db *pages) eachRun(live bool, yield func(string) error) (err error) {
	var columns []byte
	area := func(data string, isLive bool) {
		if isLive != live || err != nil || strings.Count(data, "\x00") == len(data) {
			return
		}
		columns = separateColumns(columns[:0], strings.TrimPrefix(data, sqliteMagic))
		for run := range printableRuns(frozen(columns)) {
			if err = yield(run); err != nil {
				return
			}
		}
	}
	image := func(number uint32, page string, current bool) {
		if current && number <= db.count && !db.free[number] {
			splitPage(number, page, area)
		} else {
			area(page, false)
		}
	}
	// One buffer serves every page, so yield must not keep its text.
	frame := make([]byte, frameHeaderBytes+db.pageSize)
	page := frame[frameHeaderBytes:]
	main := bufio.NewReaderSize(io.NewSectionReader(db.main, 0, math.MaxInt64), 256<<10)
	for number := uint32(1); err == nil; number++ {
		if _, ended := io.ReadFull(main, page); ended != nil {
			break
		}
		image(number, frozen(page), db.latest[number] == 0)
	}
	for offset := int64(walHeaderBytes); err == nil; offset += int64(len(frame)) {
		if _, ended := db.wal.ReadAt(frame, offset); ended != nil {
			break
		}
		number := binary.BigEndian.Uint32(frame)
		image(number, frozen(page), db.latest[number] == offset+frameHeaderBytes)
	}
	if err != nil || live {
		return err
	}
	return eachRawRun(yield, db.journal)
}

// splitPage tells a used page's cells from the gap before them and the free blocks among them.
func splitPage(number uint32, page string, area func(data string, live bool)) {
	header := 0
	if number == 1 {
		header = 100
	}
	pointers := header + 8
	switch page[header] {
	case 2, 5:
		pointers += 4
	case 10, 13:
	default:
		area(page, true)
		return
	}
	cells := number16(page, header+5)
	if cells == 0 || cells > len(page) {
		cells = len(page)
	}
	area(page[min(pointers+2*number16(page, header+3), cells):cells], false)
	for block := number16(page, header+1); block >= cells && block+4 <= len(page); block = number16(page, block) {
		end := min(block+max(number16(page, block+2), 4), len(page))
		area(page[cells:block], true)
		area(page[block:end], false)
		cells = end
	}
	area(page[cells:], true)
}

// eachRawRun yields the text of whole files, read in stretches that end between pages.
func eachRawRun(yield func(string) error, files ...*os.File) error {
	for _, file := range files {
		if file == nil {
			continue
		}
		source := io.NewSectionReader(file, 0, math.MaxInt64)
		for ended := false; !ended; {
			var data string
			var err error
			if data, ended, err = fill(source, "", chunkBytes); err != nil {
				return err
			}
			for run := range printableRuns(frozen(separateColumns(nil, data))) {
				if err := yield(run); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
