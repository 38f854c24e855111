// Counts the calls of operator new and, where the linker can wrap it, of malloc, which Eigen calls
// itself. It is compiled apart, as GCC takes an inlined new for a mismatch of new and free.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

std::atomic<long> allocations{0};

#if defined(IVBANDIT_WRAPS_MALLOC)
extern "C" {
void* __real_malloc(std::size_t size);
void* __real_calloc(std::size_t count, std::size_t size);
void* __real_realloc(void* memory, std::size_t size);

void* __wrap_malloc(std::size_t size) { return ++allocations, __real_malloc(size); }
void* __wrap_calloc(std::size_t count, std::size_t size) {
  return ++allocations, __real_calloc(count, size);
}
void* __wrap_realloc(void* memory, std::size_t size) {
  return ++allocations, __real_realloc(memory, size);
}
}
#endif

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
#if !defined(IVBANDIT_WRAPS_MALLOC)
  ++allocations;
#endif
  return std::malloc(std::max<std::size_t>(size, 1));
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
