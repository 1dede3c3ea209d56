// Kernels compare every range they are handed with the size of its buffer. A failed check names
// its line in the status word, which the host reads whenever it waits, and the access is skipped.

// The host passes each buffer as a pointer followed by its size.
#define ARRAY(type, name) GLOBAL type* name, i64 name##_bytes
#define PASS(name) name, name##_bytes

#define HOLDS(name, start, count) \
  within(status, __LINE__, (start), (count), name##_bytes / (i64)sizeof(*name))

FUNCTION bool within(GLOBAL int* status, int line, i64 start, i64 count, i64 size) {
  if (start >= 0 && count >= 0 && start + count <= size) return true;
  atomic_max_int(status, line);
  return false;
}
