/*
A heap for the small objects of the thread that serves requests, in place of `malloc`'s.

Lean's own releases have mimalloc inside, and this file is then empty. conda-forge's build calls
glibc, where a fifth of its time goes. The worker must build from the toolchain alone, so it brings
this: pages of equal blocks, in one stretch of memory that Linux may back with huge pages. Large
blocks, other threads, and everything once the stretch is full or if it cannot be had, go to the
allocator that the process would have used.

One runaway tactic can fill many times the usual heap. Linux gets back what is then left empty: at
once beyond a reserve, and the rest when it has long gone unused, since page faults are slow. It
gets whole huge pages only, since it would fill a part of one in again. So that the high ones do
become empty, pages are always taken from the lowest that has any.
*/
#include <lean/config.h>
#if defined(__linux__) && !defined(LEAN_MIMALLOC) && !defined(LEAN_SMALL_ALLOCATOR)
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define EXPORT __attribute__((visibility("default")))
#define RARE __attribute__((noinline)) static

#define GRAIN 16
#define LARGEST 1024
#define CLASSES (LARGEST / GRAIN + 1)
#define PAGE ((size_t)1 << 14)
#define HUGE_PAGE ((size_t)1 << 21)
#define STRETCH ((size_t)1 << 35)
#define GROUP (HUGE_PAGE / PAGE) /* The pages in a huge page. */
#define RESERVE 64 /* In groups. */
#define SWEEP ((size_t)1 << 16) /* So many pages are carved between two looks for unused groups. */

typedef struct Block { struct Block *next; } Block;

/* A page is in its class's queue from when a quarter of its blocks are free until they are taken. */
typedef struct Page {
  struct Page *next, **back;
  Block *freed;
  uint16_t size, capacity, count, alarm; /* `free` stops to think when `count` reaches `alarm`. */
} Page;

static char *start;
static size_t length, pages_used, pages_carved;
static size_t spare; /* The groups that are empty, and that Linux has not got back. */
static Page *pages, *queues[CLASSES];
static struct Group { Page *empty; uint8_t count, used, released; } groups[STRETCH / HUGE_PAGE];
static size_t lowest; /* No group below this one has an empty page. */
static Block *returned; /* Blocks that other threads freed. All else here is the owner's alone. */

static __thread __attribute__((tls_model("local-exec"))) struct {
  Block *ready[CLASSES];
  int owns;
} thread;

/* The function of this name that the process would have used. */
#define USUAL(name) ({ \
  static __typeof__(name) *known; \
  __typeof__(name) *found = __atomic_load_n(&known, __ATOMIC_RELAXED); \
  if (!found) __atomic_store_n(&known, found = dlsym(RTLD_NEXT, #name), __ATOMIC_RELAXED); \
  found; })

static void *reserve(size_t bytes) {
  return mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

static Page *page_of(void *block) {
  size_t offset = (uintptr_t)block - (uintptr_t)start;
  return offset < length ? &pages[offset / PAGE] : 0;
}

static void enqueue(Page **queue, Page *page) {
  if ((page->next = *queue)) page->next->back = &page->next;
  *(page->back = queue) = page;
}

static void dequeue(Page *page) {
  if ((*page->back = page->next)) page->next->back = page->back;
}

static int is_spare(struct Group *group) { return group->count == GROUP && !group->released; }

static void release(struct Group *group) {
  group->released = 1;
  spare--;
  madvise(start + (group - groups) * HUGE_PAGE, HUGE_PAGE, MADV_DONTNEED);
}

static void sweep(void) {
  for (struct Group *group = groups; group < &groups[pages_used / GROUP]; group++) {
    if (is_spare(group) && !group->used) release(group);
    group->used = 0;
  }
}

RARE void promote(Page *page) {
  if (page->count == page->capacity) {
    size_t index = (page - pages) / GROUP;
    dequeue(page);
    enqueue(&groups[index].empty, page);
    if (index < lowest) lowest = index;
    if (++groups[index].count == GROUP && ++spare > RESERVE) {
      struct Group *highest = &groups[pages_used / GROUP - 1];
      while (!is_spare(highest)) highest--;
      release(highest);
    }
  } else {
    enqueue(&queues[page->size / GRAIN], page);
    page->alarm = page->capacity;
  }
}

static void give_back(Page *page, Block *block) {
  block->next = page->freed;
  page->freed = block;
  if (++page->count == page->alarm) promote(page);
}

/* The lowest empty page, or else a new one. */
static Page *take(void) {
  while (lowest < pages_used / GROUP && !groups[lowest].empty) lowest++;
  if (lowest == STRETCH / HUGE_PAGE) return 0;
  struct Group *group = &groups[lowest];
  Page *page = group->empty;
  group->used = 1;
  if (!page) return &pages[pages_used++];
  spare -= is_spare(group);
  group->released = 0;
  group->count--;
  dequeue(page);
  return page;
}

/* Cuts a page into free blocks, in order of address. */
static Page *carve(size_t size) {
  if (++pages_carved % SWEEP == 0) sweep();
  Page *page = take();
  if (!page) return 0;
  page->size = size;
  page->capacity = PAGE / size;
  char *block = start + (page - pages) * PAGE, *last = block + (page->capacity - 1) * size;
  page->freed = (Block *)block;
  for (; block < last; block += size) ((Block *)block)->next = (Block *)(block + size);
  ((Block *)last)->next = 0;
  return page;
}

RARE void *refill(size_t size) {
  if (!thread.owns || size == 0 || size > LARGEST) return USUAL(malloc)(size);
  if (__atomic_load_n(&returned, __ATOMIC_RELAXED))
    for (Block *block = __atomic_exchange_n(&returned, 0, __ATOMIC_ACQUIRE), *next; block; block = next) {
      next = block->next;
      give_back(page_of(block), block);
    }
  size_t class = (size + GRAIN - 1) / GRAIN;
  Page *page = queues[class];
  if (page) dequeue(page);
  else if (!(page = carve(class * GRAIN))) return USUAL(malloc)(size);
  Block *first = page->freed;
  page->freed = 0;
  page->count = 0;
  page->alarm = page->capacity / 4;
  thread.ready[class] = first->next;
  return first;
}

EXPORT void *malloc(size_t size) {
  Block **ready = &thread.ready[size > LARGEST ? 0 : (size + GRAIN - 1) / GRAIN], *block = *ready;
  if (!block) return refill(size);
  __builtin_prefetch(block->next, 1); /* Freed blocks are scattered, and the next has left the cache. */
  *ready = block->next;
  return block;
}

RARE void free_elsewhere(Page *page, Block *block) {
  if (!page) return USUAL(free)(block);
  block->next = __atomic_load_n(&returned, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&returned, &block->next, block, 1, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
}

EXPORT void free(void *block) {
  Page *page = page_of(block);
  if (page && thread.owns) give_back(page, block);
  else if (block) free_elsewhere(page, block);
}

EXPORT void free_sized(void *block, size_t size) { free(block); }

EXPORT void *realloc(void *block, size_t size) {
  Page *page = page_of(block);
  if (!page) return USUAL(realloc)(block, size);
  if (size <= page->size) return block;
  void *larger = malloc(size);
  if (larger) {
    memcpy(larger, block, page->size);
    free(block);
  }
  return larger;
}

EXPORT size_t malloc_usable_size(void *block) {
  Page *page = page_of(block);
  return page ? page->size : USUAL(malloc_usable_size)(block);
}

/* Runs before there is a second thread. */
__attribute__((constructor)) static void set_up(void) {
  char *stretch = reserve(STRETCH + HUGE_PAGE);
  pages = reserve(STRETCH / PAGE * sizeof(Page));
  if (stretch == MAP_FAILED || pages == MAP_FAILED) return;
  start = stretch + -(uintptr_t)stretch % HUGE_PAGE;
  length = STRETCH;
  madvise(start, length, MADV_HUGEPAGE);
  thread.owns = 1;
}

typedef void *Main(int, char **);
static Main *program;

static void *run_as_owner(int count, char **arguments) {
  thread.owns = 1;
  return program(count, arguments);
}

/* Lean starts up on the first thread, and then runs `main` on another, to which the heap passes. */
void *lean_run_main(Main *main, int count, char **arguments) {
  program = main;
  Main *first = thread.owns ? run_as_owner : main;
  memset(&thread, 0, sizeof thread);
  return USUAL(lean_run_main)(first, count, arguments);
}
#endif
