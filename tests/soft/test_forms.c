/* Decoding by form, against Zydis on the same bytes. */
#include "support/test.h"

#include "translator/arch/x86_64/decode.h"
#include "translator/cache/codegen.h"
#include "translator/core/arch.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    ROOM = 32
};

static void load_decoder(void)
{
    arch_examine(getauxval(AT_HWCAP2));
    int fd = open(ZYDIS_LIBRARY, O_RDONLY);
    assert_true(decoder_load(fd));
    close(fd);
}

static void assert_same_operands(const struct instruction *a, const struct instruction *b)
{
    assert_int_equal(a->operand_count, b->operand_count);
    for (size_t i = 0; i < a->operand_count; i++) {
        const struct operand *x = &a->operands[i];
        const struct operand *y = &b->operands[i];
        assert_int_equal(x->displacement, y->displacement);
        assert_int_equal(x->base, y->base);
        assert_int_equal(x->index, y->index);
        assert_int_equal(x->scale_bits, y->scale_bits);
        assert_int_equal(x->kind, y->kind);
        assert_int_equal(x->size, y->size);
    }
}

static void assert_same(const struct instruction *quick, const struct instruction *full)
{
    /* Each picks a scratch register of its own, and counts it as used. */
    unsigned used = full->registers & ~(full->is_relative ? 1U << full->scratch : 0);
    assert_int_equal(quick->length, full->length);
    assert_int_equal(quick->flow, full->flow);
    assert_int_equal(quick->refusal, full->refusal);
    assert_int_equal(quick->mnemonic, full->mnemonic);
    assert_int_equal(quick->target, full->target);
    assert_int_equal(quick->source, full->source);
    assert_int_equal(quick->lea_result, full->lea_result);
    assert_int_equal(quick->kills_flags, full->kills_flags);
    assert_int_equal(quick->reads_flags, full->reads_flags);
    assert_int_equal(quick->is_relative, full->is_relative);
    /* Zydis gives a long no-op a register operand, which it never reads. */
    if (strcmp(arch_mnemonic(full->mnemonic), "nop") == 0)
        used = 0;
    assert_int_equal(used & ~(unsigned)quick->registers, 0);
    assert_int_equal(full->written & ~(unsigned)quick->written, 0);
    assert_true(!quick->stack_change || quick->stack_change == full->stack_change);
    assert_memory_equal(&quick->classes, &full->classes, sizeof full->classes);
    assert_same_operands(quick, full);
    if (full->is_relative) {
        assert_int_equal(used >> quick->scratch & 1, 0);
        assert_int_equal(quick->modrm_at, full->modrm_at);
        assert_int_equal(quick->base_bit_at, full->base_bit_at);
        assert_int_equal(quick->base_bit_clear, full->base_bit_clear);
    }
}

/* Returns whether the instruction has a form. */
static bool compare_at(const uint8_t *bytes)
{
    struct instruction quick;
    struct instruction full;
    enum decoded by_form = arch_decode((guest_address)bytes, ROOM, &quick);
    enum decoded by_zydis = decode((guest_address)bytes, ROOM, &full);
    arch_end_decoding();
    assert_int_equal(by_form == DECODED, by_zydis == DECODED);
    if (by_form == DECODED)
        assert_same(&quick, &full);
    return by_form == DECODED && quick.form;
}

/* The table of forms fills up after a few thousand, so each test takes one set of prefixes. */
static void compare_opcodes(const char *prefixes)
{
    static const uint8_t rex_bytes[] = { 0x41, 0x46, 0x48, 0x4f };
    unsigned seed = 1;
    size_t with_form = 0;
    load_decoder();
    for (unsigned turn = 0; turn < 512 * 200; turn++) {
        uint8_t bytes[ROOM];
        for (size_t i = 0; i < ROOM; i++)
            bytes[i] = (uint8_t)rand_r(&seed);
        uint8_t *at = mempcpy(bytes, prefixes, strlen(prefixes));
        if (rand_r(&seed) % 2)
            *at++ = rex_bytes[(size_t)rand_r(&seed) % sizeof rex_bytes];
        if (turn & 256)
            *at++ = 0x0f;
        *at = (uint8_t)turn;
        with_form += compare_at(bytes);
    }
    assert_true(with_form > 500);
}

TEST(without_prefixes)
{
    compare_opcodes("");
}

TEST(with_an_operand_size_prefix)
{
    compare_opcodes("\x66\x2e");
}

TEST(with_f2)
{
    compare_opcodes("\xf2");
}

TEST(with_f3)
{
    compare_opcodes("\xf3");
}

TEST(locked_in_thread_local_storage)
{
    compare_opcodes("\x64\xf0");
}

TEST_MAIN(cmocka_unit_test(without_prefixes), cmocka_unit_test(with_an_operand_size_prefix),
          cmocka_unit_test(with_f2), cmocka_unit_test(with_f3),
          cmocka_unit_test(locked_in_thread_local_storage))
