/* The VEX and EVEX instructions that the translator writes, against the assembler's. */
#include "support/test.h"

#include "translator/arch/x86_64/emit_vector.h"
#include "translator/core/thread.h"

/* {vex3} asks for the long prefix, which is the one that the translator uses. */
#define ASSERT_EMITS(text, function, ...)                                                          \
    do {                                                                                           \
        const uint8_t *expected;                                                                   \
        size_t size;                                                                               \
        uint8_t bytes[16];                                                                         \
        struct code code = { bytes };                                                              \
        __asm__(".pushsection .rodata; 1: " text "; 2: .popsection;"                               \
                "lea 1b(%%rip), %0; mov $2b - 1b, %1"                                              \
                : "=r"(expected), "=r"(size));                                                     \
        function(&code, __VA_ARGS__);                                                              \
        assert_int_equal(code.at - bytes, size);                                                   \
        assert_memory_equal(bytes, expected, size);                                                \
    } while (0)

TEST(masks_are_read)
{
    ASSERT_EMITS("%{vex3%} kmovw %%k1, %%edx", emit_read_opmask, RDX, 1, 16);
    ASSERT_EMITS("kmovq %%k7, %%r11", emit_read_opmask, R11, 7, 32);
    ASSERT_EMITS("%{vex3%} vmovmskps %%ymm9, %%r8d", emit_read_signs, R8, 9, 4, 8);
    ASSERT_EMITS("%{vex3%} vmovmskpd %%xmm1, %%ebx", emit_read_signs, RBX, 1, 8, 2);
    ASSERT_EMITS("%{vex3%} vpmovmskb %%xmm15, %%esi", emit_read_signs, RSI, 15, 1, 16);
    ASSERT_EMITS("pext %%r9, %%r9, %%r9", emit_pack_bits, R9);
}

TEST(vectors_are_stored)
{
    struct memory low = at_register(RBP, 0x20018);
    struct memory high = at_register(12, 0x20018);
    ASSERT_EMITS("%{vex3%} vmovdqu %%xmm3, 0x20018(%%rbp)", emit_store_vector, low, 3, 16);
    ASSERT_EMITS("vmovdqu %%ymm10, 0x20018(%%r12)", emit_store_vector, high, 10, 32);
    ASSERT_EMITS("vmovdqu32 %%xmm16, 0x20018(%%r12)", emit_store_vector, high, 16, 16);
    ASSERT_EMITS("vmovdqu32 %%ymm26, 0x20018(%%rbp)", emit_store_vector, low, 26, 32);
    ASSERT_EMITS("vmovdqu32 %%zmm9, 0x20018(%%rbp)", emit_store_vector, low, 9, 64);
    ASSERT_EMITS("vmovdqu32 %%zmm31, 0x20018(%%r12)", emit_store_vector, high, 31, 64);
}

TEST_MAIN(cmocka_unit_test(masks_are_read), cmocka_unit_test(vectors_are_stored))
