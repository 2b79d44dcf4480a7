/* The translator's table of heap objects, against an array that has each address's object. */
#include "support/test.h"

#include "translator/tools/heap_objects.h"

#include <stdlib.h>

/* The table needs no more of the translator than these. */
void *sys_reserve(size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void lock_take(atomic_int *lock)
{
    assert_int_equal((*lock)++, 0);
}

void lock_release(atomic_int *lock)
{
    assert_int_equal((*lock)--, 1);
}

enum {
    ADDRESSES = 4096,
    LARGEST = 200,
};

static uint64_t owners[ADDRESSES + LARGEST];

/* A piece of an object ends where its owner changes. */
static void remove_pieces_in(uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at && owners[start] && owners[at - 1] == owners[start]; at--)
        owners[at - 1] = 0;
    for (uint64_t at = end;
         at < COUNT_OF(owners) && owners[end - 1] && owners[at] == owners[end - 1];)
        owners[at++] = 0;
}

TEST(every_address_has_its_latest_object)
{
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 20000; step++) {
        uint64_t start = test_random(&seed) % ADDRESSES / 8 * 8;
        uint64_t size = 1 + test_random(&seed) % (1 + test_random(&seed) % LARGEST);
        bool forgets = test_random(&seed) % 4 == 0;
        if (forgets) {
            heap_objects_forget((struct soft_range){ start, start + size });
        } else {
            heap_objects_add(&(struct soft_object_origin){ start, size, 2, { step % 7, step } });
            remove_pieces_in(start, start + size);
        }
        for (uint64_t at = start; at < start + size; at++)
            owners[at] = forgets ? 0 : step;
        for (int i = 0; i < 20; i++) {
            uint64_t address = test_random(&seed) % COUNT_OF(owners);
            struct soft_object_origin found;
            assert_int_equal(heap_objects_find(address, &found) ? found.calls[1] : 0,
                             owners[address]);
        }
    }
}

TEST_MAIN(cmocka_unit_test(every_address_has_its_latest_object))
