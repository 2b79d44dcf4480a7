/*
 * Instructions that touch a varying set of elements: `rep`, masks, gathers and scatters; and those
 * whose address takes more than adding registers: `xlat` and `bt`.
 */
#include "measure.h"

#include "base/array.h"

#include <tally/overflow.h>
#include <tally/sampling.h>

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>

enum {
    LINE = 64,
    PAGE = 4096,
    AREA = 16 << 20,
};

/* What a kernel puts into its registers. */
static struct {
    _Alignas(64) uint8_t indices[64]; /* into vector registers 2, 10 and, with AVX-512, 26 */
    uint8_t signs[32];                /* into 1 and 9 */
    uint64_t mask;                    /* into k1 and k5 */
    uint64_t count;                   /* into RCX and RAX */
    char *source;                     /* into RSI and R9 */
    char *destination;                /* into RDI */
} input __attribute__((used));

#define SCALAR                                                                                     \
    "mov input+104(%rip), %rcx; mov %rcx, %rax; mov input+112(%rip), %rsi; mov %rsi, %r9;"         \
    "mov input+120(%rip), %rdi;"
#define SSE SCALAR "movdqu input+64(%rip), %xmm9; movq input+64(%rip), %mm1;"
#define AVX                                                                                        \
    SCALAR "vmovdqu input(%rip), %ymm2; vmovdqa %ymm2, %ymm10;"                                    \
           "vmovdqu input+64(%rip), %ymm1; vmovdqa %ymm1, %ymm9;"
#define AVX512                                                                                     \
    SCALAR "vmovdqu32 input(%rip), %zmm2; vmovdqa32 %zmm2, %zmm10; vmovdqa32 %zmm2, %zmm26;"       \
           "kmovq input+96(%rip), %k1; kmovq %k1, %k5;"

struct subject {
    const char *text;
    kernel *function;
    const char *instruction;
};

/* A function that sets the registers, runs one instruction, and returns RCX. */
#define SUBJECT(setup, text) NUMBERED_SUBJECT(__COUNTER__, setup, text)
#define NUMBERED_SUBJECT(number, setup, text) NAMED_SUBJECT(number, setup, text)
/* The compiler may copy an asm statement, as when it unrolls a loop. */
#define NAMED_SUBJECT(number, setup, text)                                                         \
    (__extension__({                                                                               \
        struct subject made = { text, NULL, NULL };                                                \
        __asm__(".ifndef subject" #number "; .pushsection .text.subjects, \"ax\";"                 \
                "subject" #number ":" setup "instruction" #number ":" text ";"                     \
                "cld; emms; mov %rcx, %rax; ret; .popsection; .endif");                            \
        __asm__("lea subject" #number "(%%rip), %0; lea instruction" #number "(%%rip), %1"         \
                : "=r"(made.function), "=r"(made.instruction));                                    \
        made;                                                                                      \
    }))

/* The bytes that an instruction is to touch, in one direction. */
struct footprint {
    size_t count;
    struct {
        const char *start;
        size_t size;
    } pieces[64];
};

static char *area;

static void add_piece(struct footprint *footprint, const char *start, size_t size)
{
    footprint->pieces[footprint->count].start = start;
    footprint->pieces[footprint->count++].size = size;
}

static int64_t bytes_within(const struct footprint *footprint, const char *start, const char *end)
{
    int64_t bytes = 0;
    for (size_t i = 0; i < footprint->count; i++) {
        const char *from = footprint->pieces[i].start;
        const char *to = from + footprint->pieces[i].size;
        from = from > start ? from : start;
        to = to < end ? to : end;
        bytes += to > from ? to - from : 0;
    }
    return bytes;
}

static char *new_area(void)
{
    char *start =
        mmap(NULL, AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    assert_true(start != MAP_FAILED);
    return area = start;
}

/* A set that counts the one instruction. */
static struct tally_set *open_on(struct subject subject, const char *events, const char *more)
{
    char settings[256];
    snprintf(settings, sizeof settings, "irange=%p-%p%s", (const void *)subject.instruction,
             (const void *)(subject.instruction + 1), more);
    return open_soft(events, settings);
}

static const char *data_range(const char *start, const char *end, bool inverted)
{
    static char settings[128];
    snprintf(settings, sizeof settings, ",drange=%p-%p,drange.invert=%d", (const void *)start,
             (const void *)end, inverted);
    return settings;
}

static void expect(struct subject subject, struct tally_set *set, const char *event, int64_t wanted,
                   const char *how)
{
    if (count_of(set, event) != wanted)
        fail_msg("%s with count %ld and mask %#lx, %s: %s is %ld, not %ld", subject.text,
                 (long)input.count, input.mask, how, event, count_of(set, event), wanted);
}

static int64_t count_once(struct subject subject, const char *event, const char *more)
{
    struct tally_set *set = open_on(subject, event, more);
    counted_call(set, subject.function, 0);
    int64_t count = count_of(set, event);
    tally_set_close(set);
    return count;
}

/* `footprints` has the loads, then the stores; `operands` says how many there are of each. */
static void check(struct subject subject, const struct footprint footprints[2],
                  const int operands[2])
{
    static const char *const bytes[] = { "load-bytes", "store-bytes" };
    static const char *const accesses[] = { "loads", "stores" };
    static const char *const ways[] = { "loads,stores,load-bytes,store-bytes",
                                        "loads,stores,load-bytes,store-bytes,cycles" };
    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        struct tally_set *set = open_on(subject, ways[way], "");
        counted_call(set, subject.function, 0);
        for (size_t i = 0; i < 2; i++) {
            expect(subject, set, bytes[i], bytes_within(&footprints[i], area, area + AREA),
                   ways[way]);
            expect(subject, set, accesses[i], operands[i], ways[way]);
        }
        tally_set_close(set);
    }

    /* Ranges that begin or end within a piece. */
    static uint64_t seed = 1;
    const struct footprint *some = &footprints[!footprints[0].count];
    size_t piece = some->count ? test_random(&seed) % some->count : 0;
    const char *edge = some->count ? some->pieces[piece].start +
                                         test_random(&seed) % (some->pieces[piece].size + 1)
                                   : input.source;
    const char *start = test_random(&seed) % 2 ? edge : edge - 21;
    bool inverted = test_random(&seed) % 3 == 0;
    const char *range = data_range(start, start + 21, inverted);
    struct tally_set *set = open_on(subject, ways[0], range);
    counted_call(set, subject.function, 0);
    for (size_t i = 0; i < 2; i++) {
        int64_t inside = bytes_within(&footprints[i], start, start + 21);
        int64_t outside = bytes_within(&footprints[i], area, area + AREA) - inside;
        expect(subject, set, bytes[i], inverted ? outside : inside, range);
        if (operands[i] == 1)
            expect(subject, set, accesses[i], (inside > 0) != inverted, range);
    }
    tally_set_close(set);
}

static void check_one_way(struct subject subject, const struct footprint *footprint, bool stores)
{
    struct footprint footprints[2] = { { 0 } };
    footprints[stores] = *footprint;
    check(subject, footprints, (const int[]){ !stores, stores });
}

/* `uses` has 'l' or 's' for a load or a store through RSI, then likewise for RDI, or else '-'. */
static void check_string(struct subject subject, const char *uses, ptrdiff_t step, size_t done)
{
    struct footprint footprints[2] = { { 0 } };
    int operands[2] = { 0 };
    for (size_t i = 0; i < 2; i++) {
        const char *first = i ? input.destination : input.source;
        size_t size = (size_t)(step < 0 ? -step : step);
        if (uses[i] == '-')
            continue;
        operands[uses[i] == 's']++;
        add_piece(&footprints[uses[i] == 's'], step < 0 ? first + size - done * size : first,
                  done * size);
    }
    check(subject, footprints, operands);
}

TEST(rep_counts_every_element)
{
    static const uint64_t counts[] = { 0, 1, 7, 1000, 100000 };
    input.source = new_area() + (4 << 20) + 3;
    input.destination = area + (12 << 20) + 40;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        size_t count = input.count = counts[i];
        check_string(SUBJECT(SCALAR, "rep movsb"), "ls", 1, count);
        check_string(SUBJECT(SCALAR, "rep movsq"), "ls", 8, count);
        check_string(SUBJECT(SCALAR, "repne movsw"), "ls", 2, count);
        check_string(SUBJECT(SCALAR "std;", "rep movsl"), "ls", -4, count);
        check_string(SUBJECT(SCALAR, "rep stosw"), "-s", 2, count);
        check_string(SUBJECT(SCALAR "std;", "rep stosb"), "-s", -1, count);
        check_string(SUBJECT(SCALAR, "rep lodsl"), "l-", 4, count);
        check_string(SUBJECT(SCALAR "bts $40, %rcx; bts $41, %rsi;", "addr32 rep movsb"), "ls", 1,
                     count);
        check_string(SUBJECT(SCALAR, "movsq"), "ls", 8, 1);
    }
}

TEST(a_comparing_rep_counts_as_far_as_it_gets)
{
    input.source = new_area() + PAGE;
    input.destination = area + 4 * PAGE;
    input.destination[100] = input.destination[-200] = (char)0xff;
    input.count = UINT64_MAX;
    check_string(SUBJECT(SCALAR, "repe cmpsb"), "ll", 1, 101);
    check_string(SUBJECT(SCALAR "std;", "repe cmpsq"), "ll", -8, 26);
    check_string(SUBJECT(SCALAR, "repne scasb"), "-l", 1, 101);
    check_string(SUBJECT(SCALAR, "repe scasl"), "-l", 4, 1);
    input.count = 50;
    check_string(SUBJECT(SCALAR, "repe cmpsb"), "ll", 1, 50);
}

TEST(xlat_and_bt_are_placed_where_they_reach)
{
    static const int64_t offsets[] = { 0, 63, 64, 200, 30000, -1, -65, -30000 };
    input.source = input.destination = new_area() + AREA / 2;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        int64_t offset = offsets[i];
        input.count = (uint64_t)offset;
        struct footprint entry = { 1, { { input.source + (offset & 0xff), 1 } } };
        struct footprint quad = { 1, { { input.source + 8 + (offset >> 6) * 8, 8 } } };
        struct footprint word = { 1, { { input.source + (offset >> 4) * 2, 2 } } };
        struct footprint same[2] = { { 1, { { input.source + (offset >> 5) * 4, 4 } } } };
        same[1] = same[0];
        check_one_way(SUBJECT(SCALAR "xchg %rbx, %rsi;", "xlat; xchg %rbx, %rsi"), &entry, false);
        check_one_way(SUBJECT(SCALAR, "bt %rax, 8(%rsi)"), &quad, false);
        check_one_way(SUBJECT(SCALAR "mov %rsi, %rax; bts $20, %rcx;", "bt %cx, (%rax)"), &word,
                      false);
        check(SUBJECT(SCALAR "mov $2, %edx; mov %ecx, %r8d;", "lock bts %r8d, -8(%r9,%rdx,4)"),
              same, (const int[]){ 1, 1 });
    }
}

/* Gives each way of masking the same bits. */
static void set_mask(uint64_t mask, size_t element_size)
{
    input.mask = mask;
    for (size_t i = 0; i < sizeof input.signs; i++) {
        bool is_sign = (i + 1) % element_size == 0;
        input.signs[i] = is_sign == (mask >> i / element_size & 1) ? 0x80 : 0x7f;
    }
}

static const uint64_t masks[] = { 0, 1, 0x6, 0x8000000080008090, 0x5a3cc3a55a3cc3a5, UINT64_MAX };

enum shape {
    LOADED,
    STORED,
    EXPANDED,
    COMPRESSED,
    WHOLE, /* loaded whatever the mask is */
};

/* Memory has `count` elements, which `lanes` lanes use in turn. */
static void check_masked(struct subject subject, enum shape shape, size_t size, size_t count,
                         size_t lanes)
{
    input.source = input.destination = area + PAGE - 24;
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        set_mask(masks[i], size);
        uint64_t used = 0;
        for (size_t lane = 0, packed = 0; lane < lanes; lane++)
            if (masks[i] >> lane & 1 || shape == WHOLE)
                used |=
                    1ULL << (shape == EXPANDED || shape == COMPRESSED ? packed++ : lane % count);
        struct footprint footprint = { 0 };
        for (size_t element = 0; element < count; element++)
            if (used >> element & 1)
                add_piece(&footprint, input.source + element * size, size);
        check_one_way(subject, &footprint, shape == STORED || shape == COMPRESSED);
    }
}

static ptrdiff_t index_of(size_t lane)
{
    return ((ptrdiff_t)lane - 3) * 1000;
}

static void set_indices(size_t index_size)
{
    for (size_t lane = 0; lane < sizeof input.indices / index_size; lane++)
        memcpy(&input.indices[lane * index_size], &(int64_t){ index_of(lane) }, index_size);
}

/* Its operand is 16(BASE,INDICES,4). */
static void check_indexed(struct subject subject, enum shape shape, size_t size, size_t index_size,
                          size_t lanes)
{
    input.source = area + AREA / 2;
    set_indices(index_size);
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        set_mask(masks[i], size);
        struct footprint footprint = { 0 };
        for (size_t lane = 0; lane < lanes; lane++)
            if (masks[i] >> lane & 1)
                add_piece(&footprint, input.source + 16 + 4 * index_of(lane), size);
        check_one_way(subject, &footprint, shape == STORED);
        assert_int_equal(
            count_once(subject, shape == STORED ? "LLC-store-misses" : "LLC-load-misses", ""),
            footprint.count);
    }
}

TEST(sse_masked_stores)
{
    new_area();
    check_masked(SUBJECT(SSE, "maskmovdqu %xmm9, %xmm0"), STORED, 1, 16, 16);
    check_masked(SUBJECT(SSE, "maskmovq %mm1, %mm0"), STORED, 1, 8, 8);
}

TEST(avx_masked_moves)
{
    skip_unless("cpu:avx2");
    new_area();
    check_masked(SUBJECT(AVX, "vmaskmovdqu %xmm9, %xmm0"), STORED, 1, 16, 16);
    check_masked(SUBJECT(AVX, "vmaskmovps (%rsi), %ymm1, %ymm1"), LOADED, 4, 8, 8);
    check_masked(SUBJECT(AVX, "vmaskmovpd %xmm0, %xmm9, (%r9)"), STORED, 8, 2, 2);
    check_masked(SUBJECT(AVX, "vpmaskmovd %xmm0, %xmm1, (%rsi)"), STORED, 4, 4, 4);
    check_masked(SUBJECT(AVX "mov %rsi, %rax;", "vpmaskmovq (%rax), %ymm9, %ymm0"), LOADED, 8, 4,
                 4);
}

TEST(avx_gathers)
{
    skip_unless("cpu:avx2");
    new_area();
    check_indexed(SUBJECT(AVX, "vgatherdps %ymm1, 16(%rsi,%ymm2,4), %ymm0"), LOADED, 4, 4, 8);
    check_indexed(SUBJECT(AVX, "vgatherdpd %ymm9, 16(%r9,%xmm10,4), %ymm0"), LOADED, 8, 4, 4);
    check_indexed(SUBJECT(AVX, "vgatherqps %xmm1, 16(%rsi,%ymm10,4), %xmm0"), LOADED, 4, 8, 4);
    check_indexed(SUBJECT(AVX, "vpgatherqd %xmm9, 16(%rsi,%xmm2,4), %xmm0"), LOADED, 4, 8, 2);
    check_indexed(SUBJECT(AVX, "vpgatherdq %xmm1, 16(%esi,%xmm2,4), %xmm0"), LOADED, 8, 4, 2);
    check_indexed(SUBJECT(AVX, "vpgatherqq %ymm1, 16(%rsi,%ymm2,4), %ymm0"), LOADED, 8, 8, 4);
}

static void need_avx512(void)
{
    skip_unless("cpu:avx512bw");
    skip_unless("cpu:avx512dq");
    skip_unless("cpu:avx512vl");
}

TEST(avx512_masked_operands)
{
    need_avx512();
    new_area();
    check_masked(SUBJECT(AVX512, "vmovupd (%rsi), %zmm0{%k1}{z}"), LOADED, 8, 8, 8);
    check_masked(SUBJECT(AVX512, "vmovdqu8 %zmm0, (%r9){%k5}"), STORED, 1, 64, 64);
    check_masked(SUBJECT(AVX512, "vmovdqu8 (%rsi), %ymm16{%k1}"), LOADED, 1, 32, 32);
    check_masked(SUBJECT(AVX512 "sub $64, %rsi;", "vpaddw 64(%rsi), %xmm0, %xmm0{%k1}"), LOADED, 2,
                 8, 8);
    check_masked(SUBJECT(AVX512, "vpcmpeqd (%rsi), %zmm2, %k1{%k1}"), LOADED, 4, 16, 16);
    check_masked(SUBJECT(AVX512, "vaddss (%rsi), %xmm0, %xmm0{%k1}"), LOADED, 4, 1, 1);
    check_masked(SUBJECT(AVX512, "vcvtpd2psx (%rsi), %xmm0{%k1}"), LOADED, 8, 2, 2);
    check_masked(SUBJECT(AVX512, "vpmovzxbd (%rsi), %zmm0{%k1}"), LOADED, 1, 16, 16);
    check_masked(SUBJECT(AVX512, "vpmovqw %zmm0, (%rsi){%k1}"), STORED, 2, 8, 8);
    check_masked(SUBJECT(AVX512, "vextractf32x4 $1, %zmm0, (%rsi){%k1}"), STORED, 4, 4, 4);
    check_masked(SUBJECT(AVX512, "vaddpd (%rsi){1to2}, %xmm0, %xmm0{%k1}"), LOADED, 8, 1, 2);
    check_masked(SUBJECT(AVX512, "vpbroadcastb (%rsi), %zmm0{%k5}"), LOADED, 1, 1, 64);
    check_masked(SUBJECT(AVX512, "vbroadcastf32x4 (%rsi), %zmm0{%k1}"), LOADED, 4, 4, 16);
    check_masked(SUBJECT(AVX512, "vexpandps (%rsi), %ymm0{%k1}"), EXPANDED, 4, 8, 8);
    check_masked(SUBJECT(AVX512, "vpcompressq %zmm0, (%rsi){%k5}"), COMPRESSED, 8, 8, 8);
    check_masked(SUBJECT(AVX512, "vpermd (%rsi), %zmm2, %zmm0{%k1}"), WHOLE, 4, 16, 16);
    check_masked(SUBJECT(AVX512, "vmovupd (%rsi), %zmm0"), WHOLE, 8, 8, 8);
}

TEST(avx512_gathers_and_scatters)
{
    need_avx512();
    new_area();
    check_indexed(SUBJECT(AVX512, "vgatherdps 16(%rsi,%zmm2,4), %zmm0{%k1}"), LOADED, 4, 4, 16);
    check_indexed(SUBJECT(AVX512, "vgatherdpd 16(%r9,%ymm26,4), %zmm0{%k5}"), LOADED, 8, 4, 8);
    check_indexed(SUBJECT(AVX512, "vpgatherqd 16(%rsi,%xmm26,4), %xmm0{%k1}"), LOADED, 4, 8, 2);
    check_indexed(SUBJECT(AVX512, "vscatterqpd %zmm0, 16(%rsi,%zmm10,4){%k1}"), STORED, 8, 8, 8);
    check_indexed(SUBJECT(AVX512, "vpscatterdd %ymm0, 16(%r9,%ymm2,4){%k5}"), STORED, 4, 4, 8);
    check_indexed(SUBJECT(AVX512, "vscatterqps %ymm0, 16(%rsi,%zmm26,4){%k1}"), STORED, 4, 8, 8);
}

TEST(the_model_sees_the_lines_that_are_touched)
{
    const char *small = ",l1d=16k,4,64";
    input.source = new_area() + (4 << 20);
    input.destination = area + (12 << 20);
    input.count = 100 * PAGE;
    struct subject up = SUBJECT(SCALAR, "rep movsb");
    assert_int_equal(count_once(up, "L1-dcache-load-misses", small), 100 * PAGE / LINE);
    assert_int_equal(count_once(up, "L1-dcache-loads", small), 100 * PAGE / LINE);
    assert_int_equal(count_once(up, "dTLB-store-misses", small), 100);
    assert_int_equal(
        count_once(up, "LLC-store-misses",
                   data_range(input.destination + LINE, input.destination + PAGE, false)),
        PAGE / LINE - 1);
    /* It ends at the bottom, which is still in the cache when the next one starts there. */
    struct subject again =
        SUBJECT(SCALAR "std; rep stosb; cld; inc %rdi; mov $4096, %ecx;", "rep stosb");
    assert_int_equal(count_once(again, "L1-dcache-store-misses", small), 0);

    /* Bytes 56 to 71 lie in two lines, of which the first is in the cache. */
    struct subject masked = SUBJECT(SSE "mov (%rdi), %al;", "maskmovdqu %xmm9, %xmm0");
    input.destination += 56;
    set_mask(0x00ff, 1);
    assert_int_equal(count_once(masked, "L1-dcache-store-misses", ""), 0);
    set_mask(0x0100, 1);
    assert_int_equal(count_once(masked, "L1-dcache-store-misses", ""), 1);
}

static sigjmp_buf way_out;
static bool leaves;
static struct subject running;

static void open_page(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (leaves)
        siglongjmp(way_out, 1);
    mprotect((char *)info->si_addr - (uintptr_t)info->si_addr % PAGE, PAGE, PROT_READ | PROT_WRITE);
}

static uint64_t run_to_end_or_fault(uint64_t unused)
{
    return sigsetjmp(way_out, 1) ? 0 : running.function(unused);
}

/* With every page from `locked` on locked, in each way of counting. */
static void check_faulting(struct subject subject, char *locked, int64_t loads, int64_t bytes)
{
    const char *const events[] = { "loads,load-bytes", "loads,load-bytes,cycles",
                                   "loads,load-bytes" };
    running = subject;
    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = open_page, .sa_flags = SA_SIGINFO },
              NULL);
    for (size_t way = 0; way < COUNT_OF(events); way++) {
        struct tally_set *set =
            open_on(subject, events[way], way == 2 ? data_range(area, area + AREA, false) : "");
        mprotect(locked, (size_t)(area + AREA - locked), PROT_NONE);
        counted_call(set, run_to_end_or_fault, 0);
        expect(subject, set, "loads", loads, events[way]);
        expect(subject, set, "load-bytes", bytes, events[way]);
        tally_set_close(set);
    }
}

TEST(a_rep_that_faults_counts_what_it_has_done)
{
    input.source = new_area() + PAGE - 80;
    input.count = 2000;
    struct subject subject = SUBJECT(SCALAR, "rep lodsq");
    check_faulting(subject, area + PAGE, 1, 16000);

    /* It touched the range only before the fault. */
    struct tally_set *set = open_on(subject, "loads", data_range(area, area + PAGE, false));
    mprotect(area + PAGE, 2 * PAGE, PROT_NONE);
    counted_call(set, subject.function, 0);
    assert_int_equal(count_of(set, "loads"), 1);
    tally_set_close(set);

    leaves = true;
    check_faulting(subject, area + PAGE, 0, 80);
    leaves = false;
}

TEST(a_gather_that_faults_counts_each_lane_once)
{
    skip_unless("cpu:avx2");
    input.source = new_area() + AREA / 2;
    set_indices(4);
    set_mask(0xfd, 4);
    check_faulting(SUBJECT(AVX, "vgatherdps %ymm9, 16(%rsi,%ymm2,4), %ymm0"), input.source, 1, 28);
    set_mask(0xf, 8);
    check_faulting(SUBJECT(AVX, "vgatherdpd %ymm1, 16(%rsi,%xmm2,4), %ymm0"), input.source, 1, 32);
    check_faulting(SUBJECT(AVX, "vmaskmovpd -8(%rsi), %ymm1, %ymm0"), input.source, 1, 32);
}

TEST(an_avx512_gather_that_faults_counts_each_lane_once)
{
    need_avx512();
    input.source = new_area() + AREA / 2;
    set_indices(4);
    set_mask(0xfffd, 4);
    check_faulting(SUBJECT(AVX512, "vgatherdps 16(%rsi,%zmm2,4), %zmm0{%k5}"), input.source, 1, 60);
}

static volatile int ticks_left;

static void tick(int number)
{
    (void)number;
    if (--ticks_left > 0)
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 50 }, NULL);
}

static uint64_t run_until_last_tick(uint64_t ticks)
{
    uint64_t runs = 0;
    ticks_left = (int)ticks;
    for (tick(0); ticks_left > 0; runs++)
        running.function(0);
    return runs;
}

static void check_under_signals(struct subject subject, int64_t bytes)
{
    const char *const events[] = { "loads,load-bytes", "loads,load-bytes,cycles" };
    /* Nearly every tick stops a long instruction midway, and gives the model much to replay. */
    uint64_t ticks = bytes > PAGE ? 300 : 1500;
    running = subject;
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = tick }, NULL);
    for (size_t way = 0; way < COUNT_OF(events); way++) {
        struct tally_set *set = open_on(subject, events[way], "");
        int64_t runs = (int64_t)counted_call(set, run_until_last_tick, ticks);
        expect(subject, set, "loads", runs, events[way]);
        expect(subject, set, "load-bytes", runs * bytes, events[way]);
        tally_set_close(set);
    }
}

TEST(strings_stay_exact_under_signals)
{
    input.source = new_area();
    input.destination = area + AREA / 2;
    for (input.count = 3; input.count < AREA / 2; input.count *= 100)
        check_under_signals(SUBJECT(SCALAR, "rep movsb"), (int64_t)input.count);
}

TEST(masks_stay_exact_under_signals)
{
    skip_unless("cpu:avx2");
    input.source = new_area() + AREA / 2;
    set_indices(4);
    set_mask(0x75, 4);
    check_under_signals(SUBJECT(AVX, "vgatherdps %ymm1, 16(%rsi,%ymm2,4), %ymm0"), 20);
    check_under_signals(SUBJECT(AVX, "vmaskmovps (%rsi), %ymm1, %ymm1"), 20);
}

TEST(samples_of_a_rep_are_spread_over_its_data)
{
    struct subject subject = SUBJECT(SCALAR, "rep stosb");
    input.destination = new_area();
    input.count = 1000 * LINE;
    static const char *const events[] = { "L1-dcache-store-misses/period=10/",
                                          "store-bytes/period=640/" };
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct tally_set_opts set_opts = { .size = sizeof set_opts,
                                           .events = events[i],
                                           .settings = "opcode=stosb",
                                           .backend = TALLY_BACKEND_SOFT };
        struct tally_sampling_opts opts = { .size = sizeof opts,
                                            .fields = TALLY_SAMPLE_DATA_ADDRESS };
        struct tally_error why;
        struct tally_set *set;
        struct tally_samples *samples;
        assert_ok(tally_set_open_sampling(&set, &samples, &set_opts, &opts, &why));
        counted_call(set, subject.function, 0);
        size_t count = 0;
        for (const struct tally_sample *sample; tally_samples_next(samples, &sample, &why) == 1;
             count++) {
            assert_ptr_equal(sample->address, subject.instruction);
            assert_ptr_equal(sample->data_address, area + (10 * count + 9) * LINE);
        }
        assert_int_equal(count, 100);
        tally_samples_close(samples);
        tally_set_close(set);
    }
}

static void note_overflow(struct tally_set *set, const struct tally_overflow *overflow, void *seen)
{
    (void)set;
    ((uint64_t *)seen)[0] += overflow->periods;
    ((uint64_t *)seen)[1] =
        (uint64_t)((ucontext_t *)overflow->machine_context)->uc_mcontext.gregs[REG_RAX];
}

TEST(a_callback_for_bytes_comes_right_after_the_rep)
{
    struct subject subject = SUBJECT(SCALAR, "rep stosb");
    input.destination = new_area();
    input.count = 10500;
    uint64_t seen[2] = { 0 };
    struct tally_overflow_opts opts = {
        .size = sizeof opts, .period = 1000, .callback = note_overflow, .context = seen
    };
    struct tally_set *set = open_on(subject, "store-bytes", "");
    assert_int_equal(tally_set_overflow(set, 0, &opts, NULL), TALLY_OVERFLOW_INTERRUPT);
    counted_call(set, subject.function, 0);
    assert_int_equal(seen[0], 10);
    assert_int_equal(seen[1], 10500); /* the next instructions overwrite RAX */
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(rep_counts_every_element),
          cmocka_unit_test(a_comparing_rep_counts_as_far_as_it_gets),
          cmocka_unit_test(xlat_and_bt_are_placed_where_they_reach),
          cmocka_unit_test(sse_masked_stores), cmocka_unit_test(avx_masked_moves),
          cmocka_unit_test(avx_gathers), cmocka_unit_test(avx512_masked_operands),
          cmocka_unit_test(avx512_gathers_and_scatters),
          cmocka_unit_test(the_model_sees_the_lines_that_are_touched),
          cmocka_unit_test(a_rep_that_faults_counts_what_it_has_done),
          cmocka_unit_test(a_gather_that_faults_counts_each_lane_once),
          cmocka_unit_test(an_avx512_gather_that_faults_counts_each_lane_once),
          cmocka_unit_test(strings_stay_exact_under_signals),
          cmocka_unit_test(masks_stay_exact_under_signals),
          cmocka_unit_test(samples_of_a_rep_are_spread_over_its_data),
          cmocka_unit_test(a_callback_for_bytes_comes_right_after_the_rep))
