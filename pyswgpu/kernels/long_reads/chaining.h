// Links a segment's matches into *chains*, which have only short gaps, and lists the chains that may matter.
//
// A match's `score` is about the letters of the best chain that ends with it, and its `parent` comes before it there.
// `peak` is the best score that this chain goes on to reach, by way of its `child`.

#define NONE (-1)
#define BIN_BITS 7  // a link moves by at most half the diagonals of a bin
#define COVER_LETTERS 16

// It has so many `anchors` from `first_anchor` on, and so many of the seeds in its rows were `common`.
typedef struct {
  int segment, record, reverse, score, first_anchor, anchors, common;
} Chain;

// `latest` has the last match in each bin of diagonals, whose `before` leads to the earlier ones. `cover` has the
// best score of any chain that matches in each interval of the segment.
typedef struct {
  Anchoring found;
  short latest[2][CHAINING_BINS], heads[MOST_CHAINS];
  int cover[SEGMENT_LETTERS / COVER_LETTERS + 1], first_anchors[MOST_CHAINS + 1], chains;
} Chaining;

FUNCTION int bin_of(i64 bin) { return (int)((u64)bin * 0x9E3779B97F4A7C15 >> 40) % CHAINING_BINS; }

// Returns the first row of a match that lies beyond an earlier one, in both its row and its column.
FUNCTION int start_beyond(Match earlier, Match match) {
  return max_int(match.start, earlier.stop + max_int((int)(earlier.diagonal - match.diagonal), 0));
}

// Gives a match its score and its parent. Returns false if an earlier seed has found it already.
FUNCTION bool is_linked(GLOBAL const Match* matches, GLOBAL const short* latest, i64 record_start, Match* match) {
  const i64 bin = match->diagonal >> BIN_BITS, nearest = bin + (match->diagonal >> (BIN_BITS - 1) & 1 ? 1 : -1);
  for (int side = 0; side < 2; side++) {
    for (int at = latest[bin_of(side ? nearest : bin)], tried = 0; at != NONE && tried < LOOKED_BACK; tried++) {
      const Match earlier = matches[at];
      if (earlier.stop + LINKED_GAP + (1 << BIN_BITS) < match->start) break;
      const i64 shift =
          match->diagonal > earlier.diagonal ? match->diagonal - earlier.diagonal : earlier.diagonal - match->diagonal;
      if (shift <= 1 << (BIN_BITS - 1) && earlier.diagonal + earlier.start >= record_start) {
        const int start = start_beyond(earlier, *match);
        const int unmatched = start - earlier.stop - max_int((int)(earlier.diagonal - match->diagonal), 0);
        if (!shift && start >= match->stop) return false;
        const int cost = shift || unmatched ? 2 + (int)shift / 4 + unmatched / 16 : 0;
        const int score = earlier.score + match->stop - start - cost;
        if (start < match->stop && unmatched <= LINKED_GAP && score > match->score)
          match->score = (short)score, match->parent = (short)at;
        if (!cost) return true;
      }
      at = earlier.before;
    }
  }
  return true;
}

SUBROUTINE void link_strand(const Team* team, GLOBAL Match* matches, int first, int stop, GLOBAL short* latest) {
  for (int at = first; at < stop; at++) {
    Match match = matches[at];
    const short length = match.stop - match.start;
    match.score = length, match.parent = match.child = NONE, match.kept = 0;
    const i64 record_start = team->letters.starts[record_at(&team->letters, match.diagonal + match.start)];
    if (length && is_linked(matches, latest, record_start, &match)) {
      GLOBAL short* const last = latest + bin_of(match.diagonal >> BIN_BITS);
      match.before = *last, *last = (short)at;
    } else {
      match.score = 0, match.parent = NONE;
    }
    match.peak = match.score, matches[at] = match;
  }
  for (int at = stop - 1; at >= first; at--) {
    const int parent = matches[at].parent;
    if (parent != NONE && matches[at].peak > matches[parent].peak)
      matches[parent].peak = matches[at].peak, matches[parent].child = (short)at;
  }
}

// Returns the score of the chain that begins with this match, or 0 if none does.
FUNCTION int chain_score(GLOBAL const Match* matches, int at) {
  const Match match = matches[at];
  if (!match.score || (match.parent != NONE && matches[match.parent].child == at)) return 0;
  return match.peak - match.score + match.stop - match.start;
}

// A chain is `kept`, with its score, if enough of its letters are not matched by a far better one.
SUBROUTINE void mark_kept(const Team* team, GLOBAL Chaining* own, int length) {
  GLOBAL Match* const matches = own->found.matches;
  for (int is_judging = 0; is_judging < 2; is_judging++) {
    FOR_TEAM (head, 0, own->found.strand_ends[2]) {
      const int score = chain_score(matches, head);
      if (score < LEAST_CHAIN) continue;
      int letters = 0;
      for (int at = head, done = 0; at != NONE; done = matches[at].stop, at = matches[at].child) {
        const int from = max_int(matches[at].start, done), reverse = head >= own->found.strand_ends[1];
        const int start = reverse ? length - matches[at].stop : from, stop = reverse ? length - from : matches[at].stop;
        for (int cell = start / COVER_LETTERS; cell * COVER_LETTERS < stop; cell++) {
          if (!is_judging) raise_to(own->cover + cell, score);
          else if (own->cover[cell] <= FAR_BETTER * score)
            letters += min_int(stop, (cell + 1) * COVER_LETTERS) - max_int(start, cell * COVER_LETTERS);
        }
      }
      if (2 * letters >= LEAST_CHAIN && 4 * letters >= score) matches[head].kept = (short)score;
    }
    block_barrier();
  }
}

// Lists the first matches of the best kept chains, in their order.
SUBROUTINE void choose_heads(const Team* team, GLOBAL Chaining* own) {
  GLOBAL const Match* const matches = own->found.matches;
  const int count = own->found.strand_ends[2];
  int lowest = 0, above = 0;  // fewer than there is room for score above the lowest, and equals fill the rest
  for (int step = 0, highest = 2 * SEGMENT_LETTERS; lowest < highest; step++) {
    const int middle = step ? (lowest + highest) / 2 : 0;
    int own_count = 0;
    FOR_TEAM (at, 0, count) own_count += matches[at].kept > middle;
    if ((own_count = team_sum(team, own_count)) < MOST_CHAINS) highest = middle, above = own_count;
    else lowest = middle + 1;
  }
  if (THREAD == 0) {
    int chains = 0;
    for (int at = 0, equals = lowest ? MOST_CHAINS - above : 0; at < count; at++)
      if (matches[at].kept > lowest || (matches[at].kept == lowest && equals-- > 0)) own->heads[chains++] = (short)at;
    own->chains = chains;
  }
  block_barrier();
}

// Returns how many anchors a chain has, without overlaps. Given room, it lists them, with this cell as their origin.
SUBROUTINE int anchors_of(GLOBAL const Match* matches, int head, GLOBAL Anchor* anchors, int row, i64 position) {
  int count = 0;
  for (Match match = matches[head];;) {
    Match next = match;
    while (match.child != NONE && (next = matches[match.child]).diagonal == match.diagonal && next.start <= match.stop)
      match.stop = next.stop, match.child = next.child;
    const Anchor anchor = {row + match.start, (int)(match.diagonal + match.start - position), match.stop - match.start};
    if (anchors) anchors[count] = anchor;
    if (count++, match.child == NONE) return count;
    next.start = (short)start_beyond(match, next), match = next;
  }
}

// A box is a segment: its `rows` begin at `row` of a read that has `columns` letters. The second and third
// counters hand out the places of its chains and their anchors.
PAIR_KERNEL chain(TEAM_ARGUMENTS, ARRAY(const Box, boxes), ARRAY(Chain, chains), ARRAY(Anchor, anchors), i64 count) {
  FORM_TEAM(team, sizeof(Chaining));
  if (!HOLDS(boxes, 0, count) || !within(status, __LINE__, LEAST_STRIDE, 0, team.costs.stride)) return;
  GLOBAL Chaining* const own = (GLOBAL Chaining*)team.scratch;
  GLOBAL Match* const matches = own->found.matches;
  for (int number; (number = drawn(&team, counters, 1)) < count;) {
    const Box box = boxes[number];
    if (!HOLDS_LETTERS(box) || !within(status, __LINE__, 0, box.rows, SEGMENT_LETTERS)) return;
    block_barrier();
    FOR_TEAM (at, 0, CHAINING_BINS) own->latest[0][at] = own->latest[1][at] = NONE;
    FOR_TEAM (at, 0, box.rows / COVER_LETTERS + 1) own->cover[at] = 0;
    const int seeds = find_matches(&team, &own->found, text + box.letters, box.rows);
    FOR_TEAM (strand, 0, 2)
      link_strand(&team, matches, own->found.strand_ends[strand], own->found.strand_ends[strand + 1],
                  own->latest[strand]);
    block_barrier();
    mark_kept(&team, own, box.rows);
    choose_heads(&team, own);

    const int kept = own->chains;
    int all_anchors = 0;
    FOR_TEAM (at, 0, kept) all_anchors += own->first_anchors[at] = anchors_of(matches, own->heads[at], 0, 0, 0);
    block_barrier();
    all_anchors = team_sum(&team, all_anchors);
    const int first_chain = drawn(&team, counters + 1, kept), first_anchor = drawn(&team, counters + 2, all_anchors);
    if (!HOLDS(chains, first_chain, kept) || !HOLDS(anchors, first_anchor, all_anchors)) return;
    FOR_TEAM (at, 0, kept) {
      const int head = own->heads[at], reverse = head >= own->found.strand_ends[1];
      const int record = record_at(&team.letters, matches[head].diagonal + matches[head].start);
      const int row = reverse ? box.columns - box.row - box.rows : box.row;
      Chain found = {number, record, reverse, matches[head].kept, first_anchor, own->first_anchors[at], 0};
      for (int before = 0; before < at; before++) found.first_anchor += own->first_anchors[before];
      anchors_of(matches, head, anchors + found.first_anchor, row, team.letters.starts[record]);
      const int stop = anchors[found.first_anchor + found.anchors - 1].row - row;
      for (int seed = matches[head].start / team.costs.stride; seed * team.costs.stride <= stop && 2 * seed < seeds;
           seed++)
        found.common += own->found.seeds[2 * seed + reverse].is_common;
      chains[first_chain + at] = found;
    }
  }
}
