#include "translator/cache/functions.h"

#include "translator/support/table.h"

enum {
    IS_STUB = 1 /* in a start, below its offset from the file's text */
};

struct file_functions {
    struct soft_range text;
    struct buffer starts; /* sorted */
    size_t count;
};

static atomic_int lock;
static struct buffer files;
static size_t file_count;

/* How many of the first `count` starts lie at or before the address. */
static size_t starts_up_to(const struct file_functions *file, size_t count, guest_address address)
{
    const uint64_t *starts = (const uint64_t *)file->starts.bytes;
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (starts[middle] / 2 <= address - file->text.start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static guest_address start_of(const struct file_functions *file, size_t index)
{
    return file->text.start + ((const uint64_t *)file->starts.bytes)[index] / 2;
}

struct start_collector {
    struct file_functions file;
    uint64_t bias;
    size_t sorted; /* so many of the starts are in order */
    bool has_failed;
};

static void add_start(uint64_t linked, bool is_stub, void *context)
{
    struct start_collector *collector = context;
    struct file_functions *file = &collector->file;
    guest_address address = collector->bias + linked;
    if (!range_holds(file->text, address))
        return;
    uint64_t start = 2 * (address - file->text.start) + (is_stub ? IS_STUB : 0);
    bool comes_last = collector->sorted == file->count &&
                      (!file->count || start_of(file, file->count - 1) < address);
    size_t before = comes_last ? 0 : starts_up_to(file, collector->sorted, address);
    if (before && start_of(file, before - 1) == address) {
        ((uint64_t *)file->starts.bytes)[before - 1] |= start;
    } else if (buffer_reserve(&file->starts, (file->count + 1) * sizeof start)) {
        ((uint64_t *)file->starts.bytes)[file->count++] = start;
        collector->sorted += comes_last;
    } else {
        collector->has_failed = true;
    }
}

static void sift_down(uint64_t *heap, size_t at, size_t count)
{
    uint64_t value = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= value)
            break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

/* Sorts the starts that are out of order by a heap, and merges them into the others. */
static bool sort_starts(struct start_collector *collector)
{
    struct file_functions *file = &collector->file;
    size_t late = file->count - collector->sorted;
    if (!buffer_reserve(&file->starts, (file->count + late) * sizeof(uint64_t)))
        return false;
    uint64_t *starts = (uint64_t *)file->starts.bytes;
    uint64_t *heap = memcpy(starts + file->count, starts + collector->sorted, late * sizeof *heap);
    for (size_t i = late / 2; i--;)
        sift_down(heap, i, late);
    for (size_t early = collector->sorted, to = file->count; late;) {
        if (early && starts[early - 1] > *heap) {
            starts[--to] = starts[--early];
        } else {
            starts[--to] = *heap;
            *heap = heap[--late];
            sift_down(heap, 0, late);
        }
    }
    return true;
}

bool functions_add(const struct elf_file *file, struct soft_range text)
{
    struct start_collector collector = { .file.text = text, .bias = file->bias };
    add_start(text.start - file->bias, false, &collector);
    elf_each_function_start(file, add_start, &collector);
    lock_take(&lock);
    bool fits = !collector.has_failed && sort_starts(&collector) &&
                buffer_reserve(&files, (file_count + 1) * sizeof collector.file);
    if (fits)
        ((struct file_functions *)files.bytes)[file_count++] = collector.file;
    else
        buffer_free(&collector.file.starts);
    lock_release(&lock);
    return fits;
}

void functions_forget(struct soft_range range)
{
    lock_take(&lock);
    struct file_functions *all = (struct file_functions *)files.bytes;
    for (size_t i = file_count; i--;) {
        if (range.start <= all[i].text.start && range.end >= all[i].text.end) {
            buffer_free(&all[i].starts);
            all[i] = all[--file_count];
        }
    }
    lock_release(&lock);
}

struct function_extent functions_find(guest_address address)
{
    struct function_extent found = { 0 };
    lock_take(&lock);
    for (size_t i = file_count; i-- && !found.range.end;) {
        const struct file_functions *file = (const struct file_functions *)files.bytes + i;
        if (!range_holds(file->text, address))
            continue;
        size_t next = starts_up_to(file, file->count, address);
        found.range.start = start_of(file, next - 1);
        found.range.end = next < file->count ? start_of(file, next) : file->text.end;
        found.is_stub = ((const uint64_t *)file->starts.bytes)[next - 1] & IS_STUB;
    }
    lock_release(&lock);
    return found;
}

void functions_unlock(void)
{
    lock = 0;
}
