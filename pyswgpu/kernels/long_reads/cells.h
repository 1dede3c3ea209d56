// Neighbouring cells of a row on a GPU, one in each thread of the team. opencl_kernels/row_cpu.clh has the same
// for a CPU's vector.

#define CELLS THREADS
typedef int Cells;

FUNCTION Cells all_of(int number) { return number; }
FUNCTION Cells cell_numbers(void) { return THREAD; }
FUNCTION Cells cells_at(GLOBAL const int* row) { return row[THREAD]; }
FUNCTION Cells cells_after(GLOBAL const int* row) { return row[THREAD + 1]; }
FUNCTION void set_cells(GLOBAL int* row, Cells cells) { row[THREAD] = cells; }
FUNCTION void set_bytes(GLOBAL u8* row, Cells cells) { row[THREAD] = (u8)cells; }
FUNCTION Cells marked(u32 bits, Cells these, Cells others) { return bits >> THREAD & 1 ? these : others; }
FUNCTION Cells last_cell(const Team* team, Cells cells) { return from_thread(team, cells, THREADS - 1); }
FUNCTION int highest_cell(const Team* team, Cells cells) { return team_max(team, cells); }

// Gives each cell the highest of those up to it.
FUNCTION Cells running_maxima(const Team* team, Cells cells) {
  UNROLL for (int step = 1; step < THREADS; step *= 2)
    cells = max_int(cells, from_thread(team, cells, max_int(THREAD - step, 0)));
  return cells;
}
