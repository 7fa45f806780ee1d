package connect

import "unicode/utf8"

// packedStrings lists as JSON the strings of a MessagePack map, array or extension, which is how
// LangGraph keeps checkpoints. A short name thus stays beside its value, and no length is read as text.
func packedStrings(packed string) (listed string, ok bool) {
	if packed == "" || packed[0]&0xe0 != 0x80 && (packed[0] < 0xc7 || packed[0] > 0xc9) && packed[0]&0xfc != 0xdc {
		return "", false
	}
	out := []byte{'['}
	for at, numbers := 0, 0; at < len(packed); {
		// So many small numbers in a row may be text in some other format.
		if numbers++; packed[at] >= 0x80 {
			numbers = 0
		} else if numbers == minRun {
			return "", false
		}
		head, lengthBytes, size := packedHeader(packed[at])
		if at += 1 + head; at > len(packed) {
			return "", false
		}
		for _, b := range []byte(packed[at-lengthBytes : at]) {
			size = size<<8 | int64(b)
		}
		if size > int64(len(packed)-at) || !utf8.ValidString(packed[at:at+int(size)]) {
			return "", false
		}
		if size > 0 {
			out = append(appendString(out, packed[at:at+int(size)]), ',')
		}
		at += int(size)
	}
	out[len(out)-1] = ']'
	return frozen(out), len(out) > 1
}

// packedHeader says how many bytes follow a type byte before any text, how many of those give the
// text's length, and the length that the type byte itself gives. An extension's content is read on into.
func packedHeader(kind byte) (head, lengthBytes int, size int64) {
	switch {
	case kind&0xe0 == 0xa0:
		return 0, 0, int64(kind & 0x1f)
	case kind >= 0xc4 && kind <= 0xc6:
		return 1 << (kind - 0xc4), 1 << (kind - 0xc4), 0
	case kind >= 0xd9 && kind <= 0xdb:
		return 1 << (kind - 0xd9), 1 << (kind - 0xd9), 0
	case kind >= 0xc7 && kind <= 0xdf:
		return [...]int{2, 3, 5, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1, 1, 1, 1, 1, 0, 0, 0, 2, 4, 2, 4}[kind-0xc7], 0, 0
	}
	return 0, 0, 0
}
