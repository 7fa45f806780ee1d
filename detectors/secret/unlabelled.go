package secret

import (
	"strings"

	"github.com/mnemowatch/mnemowatch/detectors"
	"github.com/mnemowatch/mnemowatch/detectors/internal/ascii"
)

var (
	plainTokenBytes = ascii.Alnum("_-")
	// keyPrefix matches how the keys of many vendors without a rule begin.
	keyPrefix = lazyPattern(`^(?:[a-z0-9]{2,12}[_-])?(?:sk|pat|secret|apikey|live)[_-](?:[a-z]{2,8}[_-])?`)
	// typedID matches ids that name their type, such as "msg_…" and "chatcmpl-…".
	typedID = lazyPattern(`^[a-z]{2,12}[_-]`)
)

// namesNoSecret reports whether a word says that the random value near it is public.
var namesNoSecret = wordSet(`id ids uid uuid guid hash hashes hashed sha md digest checksum sum integrity commit etag nonce salt
	signature sig fingerprint thumbprint public pub pubkey publishable ssh cursor page next continuation idempotency cache trace
	span request session ref revision version address wallet cid peer file folder document doc sheet slug name example output
	encoded encode base data image csrf xsrf state challenge verification site alphabet charset chars letters boundary`)

// readUnlabelled reports a random value that nothing explains.
func (s *scan) readUnlabelled(start, end int) {
	end = start + len(strings.TrimRight(s.text[start:end], ".:"))
	if strings.Contains(s.text[start:end], "://") {
		return
	}
	start += strings.LastIndexAny(s.text[start:end], "=:") + 1
	value := s.text[start:end]
	if s.awsKeyEnd > 0 && start-s.awsKeyEnd < 100 && isAWSSecret(value) && looksLikeKey(value, 40) {
		s.report(&awsSecretKey, start, end, false, detectors.Signal{Name: "pair", Detail: "It follows an AWS access key id."})
		return
	}
	if prefix := keyPrefix().FindString(value); prefix != "" && plainTokenBytes.All(value) && looksLikeKey(value[len(prefix):], 24) && !isPublic(value) {
		s.report(&hardcodedSecret, start, end, false, detectors.Signal{Name: "prefix", Detail: "Its prefix calls it a key, and its body is random."})
		return
	}
	if len(value) < 32 || len(value) > 128 || !plainTokenBytes.All(value) || !mixesCaseAndDigits(value) || oddness(value) < 0.55 ||
		ascii.Entropy(value) < 4.2 || value[0] == '_' || strings.Count(value, "_")*12 > len(value) || typedID().MatchString(value) || isExample(value) || isPublic(value) || isBlobLine(s.text, start, end) {
		return
	}
	before := s.text[max(0, start-48):start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if word := before[strings.LastIndexAny(before, " \t")+1:]; strings.ContainsAny(word, `/?&#\%`) {
		return
	}
	for _, word := range splitName(before) {
		if namesNoSecret(word) {
			return
		}
	}
	s.report(&highEntropyToken, start, end, false, detectors.Signal{Name: "entropy", Detail: "It is long and random, and mixes cases and digits."})
}

func isAWSSecret(value string) bool {
	return len(value) == 40 && base64Bytes.All(value) && !hexBytes.All(value)
}

var blobGapBytes = ascii.Of(" \t\r\n\"'+,")

// isBlobLine reports whether text[start:end] is one line of wrapped base64, such as a certificate's.
func isBlobLine(text string, start, end int) bool {
	const line = 56
	gapEnd, gapStart := blobGapBytes.End(text[:min(len(text), end+16)], end), blobGapBytes.Start(text, start, 16)
	return gapStart-base64Bytes.Start(text, gapStart, line) == line ||
		end-start >= line && base64Bytes.End(text[:min(len(text), gapEnd+line)], gapEnd)-gapEnd >= shortestRun
}
