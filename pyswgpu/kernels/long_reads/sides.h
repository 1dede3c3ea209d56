// Reads the letters along the two sides of a matrix. Its columns lie in the genome from `position` on, or if it runs
// `backwards` they are the other strand's, from before `position`.

typedef struct {
  GLOBAL const u8* letters;
  i64 position;
  int rows, columns;
  bool reverse, backwards;
} Sides;

FUNCTION Sides sides_of(Box box, GLOBAL const u8* text) {
  const Sides sides = {
      text + box.letters, box.record_start + box.column, box.rows, box.columns, box.reverse != 0, false};
  return sides;
}

// Returns the matrix that leads away from a cell: what lies after it, or what lies before it, turned round.
FUNCTION Sides from_cell(Sides sides, int row, int column, bool backwards) {
  const Sides beyond = {sides.letters + (sides.reverse != backwards ? 0
                                         : sides.reverse            ? sides.rows - row
                                                                    : row),
                        sides.position + column,
                        backwards ? row : sides.rows - row,
                        backwards ? column : sides.columns - column,
                        sides.reverse != backwards,
                        backwards};
  return beyond;
}

// Returns so many letters of the rows, which must be there. They are at most 64.
FUNCTION Planes rows_at(const Sides* sides, int row, int count) {
  return strand_at(sides->letters + (sides->reverse ? sides->rows - row - count : row), count, sides->reverse, 0);
}

FUNCTION Planes other_strand(Planes planes) {
  const Planes other = {reversed_bits(~planes.low), reversed_bits(~planes.high), reversed_bits(planes.ambiguous)};
  return other;
}

FUNCTION Planes columns_at(const Team* team, const Sides* sides, int column) {
  if (sides->backwards) return other_strand(letters_at(&team->letters, sides->position - column - 64));
  return letters_at(&team->letters, sides->position + column);
}

// Has a bit for each pair of letters that is not identical.
FUNCTION u64 flaws_of(Planes a, Planes b) { return differences(a, b) | a.ambiguous | b.ambiguous; }
