#include "translator/arch/x86_64/memo.h"

enum {
    MOST_SHAPES = 4096,
    LONGEST_HEAD = 7,
};

/* The bytes before the varying ones decide an instruction's length, so no head begins another. */
static struct shape {
    uint64_t key;
    struct varying varying;
    struct instruction instruction;
} shapes[MOST_SHAPES];
static uint16_t shape_count;
static uint16_t places[2 * MOST_SHAPES];
static uint8_t head_sizes[256]; /* by first byte, a bit for each size that is known */

static uint64_t key_of(const uint8_t *bytes, unsigned size)
{
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word << (64 - 8 * size) | size;
}

static uint16_t *place_of(uint64_t key)
{
    size_t at = (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> 51;
    while (places[at] && shapes[places[at]].key != key)
        at = (at + 1) % COUNT_OF(places);
    return &places[at];
}

/* Of one or four bytes. */
static int64_t signed_at(const uint8_t *bytes, size_t size)
{
    int32_t value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return size == 1 ? (int8_t)value : value;
}

static void fill_in(struct instruction *instruction, const struct shape *shape)
{
    uint64_t pc = instruction->pc;
    uint8_t bytes[sizeof instruction->bytes];
    __builtin_memcpy(bytes, instruction->bytes, sizeof bytes);
    *instruction = shape->instruction;
    __builtin_memcpy(instruction->bytes, bytes, sizeof bytes);
    instruction->pc = pc;

    struct varying varying = shape->varying;
    size_t size =
        varying.is_distance ? instruction->length - varying.at : varying.displacement_size;
    int64_t value = signed_at(bytes + varying.at, size);
    if (varying.is_distance || instruction->is_relative) {
        instruction->target = pc + instruction->length + (uint64_t)value;
        value = (int64_t)instruction->target;
    }
    if (varying.operand < MOST_OPERANDS)
        instruction->operands[varying.operand].displacement = value;
}

bool memo_recall(struct instruction *instruction, size_t available)
{
    for (unsigned sizes = head_sizes[*instruction->bytes]; sizes; sizes &= sizes - 1) {
        uint16_t found = *place_of(key_of(instruction->bytes, (unsigned)__builtin_ctz(sizes)));
        if (found && shapes[found].instruction.length <= available) {
            fill_in(instruction, &shapes[found]);
            return true;
        }
    }
    return false;
}

void memo_note(const struct instruction *instruction, struct varying varying)
{
    if (varying.at > LONGEST_HEAD || shape_count + 1 == MOST_SHAPES)
        return;
    uint64_t key = key_of(instruction->bytes, varying.at);
    uint16_t id = ++shape_count;
    shapes[id] = (struct shape){ key, varying, *instruction };
    *place_of(key) = id;
    head_sizes[*instruction->bytes] |= (uint8_t)(1U << varying.at);
}
