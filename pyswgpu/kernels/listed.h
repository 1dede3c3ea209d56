// A list of pairs, in which each query may have `most`. `totals` has the length of the list, and then
// a count for each query, which stops soon after `most`. See engine/search/listed.py.

typedef struct { int query, target; } Listed;

#define LIST_ARGUMENTS ARRAY(int, totals), ARRAY(Listed, listed), i64 most
#define PASS_LIST PASS(totals), PASS(listed), most

FUNCTION void list_pair(GLOBAL int* status, LIST_ARGUMENTS, int query, int target) {
  if (!HOLDS(totals, query + 1, 1) || totals[query + 1] > most || atomic_add_int(totals + query + 1, 1) >= most) return;
  const int slot = atomic_add_int(totals, 1);
  const Listed pair = {query, target};
  if (HOLDS(listed, slot, 1)) listed[slot] = pair;
}
