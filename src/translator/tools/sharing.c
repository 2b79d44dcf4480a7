#include "translator/tools/sharing.h"

#include "translator/core/thread.h"
#include "translator/tools/line_directory.h"

#include <time.h>

enum {
    MOST_SHARERS = 4096,
    /* An ended thread's records are kept until there are this many sharers. */
    KEPT_SHARERS = 32,
    RECORD_SETS = 2048,
    INBOX_SIZE = 1024,
    /* A record's bytes are recent for one or two times this many accesses that it sees. */
    RECENT_ACCESSES = 16,
    /* A line is contended, and no signal, if more than this is owed for it: a few sampled stores.
     */
    MOST_SIGNAL_DEBT = 600,
    /* So many stores to a line that has changed hands are seen, since they may be a signal. */
    WATCHED_STORES = 7,
    /* In each log, so many accesses may look out for a signal that lies beside their own bytes. */
    MOST_WATCHES = 16,
    STARTING_ACCESSES = 48,
    REPLAYS_UNTIL_ALONE = 256,
    /* A large debt is paid so far before its creditor's log is searched for a signal. */
    TRUSTED_PAYMENTS = 16,
    /* A thread that was preempted in its own replay gets several time slices to finish. */
    CATCH_UP_TRIES = 1000,
    CATCH_UP_PAUSE_NS = 50000,
};

enum direction {
    LOADS,
    STORES, /* read-modify-writes too */
};

/* A thread's loads of one line, or its stores. Times count the accesses that it has shown here. */
struct activity {
    uint64_t bytes; /* a bit for each recent one */
    uint64_t earlier_bytes;
    uint64_t time;
    uint64_t repeats; /* accesses to bytes that were in either mask */
    uint64_t count;
    uint64_t stood_for; /* the further accesses that this log's sample has stood for so far */
    guest_address pc;
};

/* Only a line that is sampled or shared has one. */
struct line_record {
    guest_address line;
    struct activity of[2];
    uint64_t first_time;
    uint64_t met[2];  /* when it last looked at the others, for a load and for a store */
    uint64_t owed[2]; /* misses, for the others' loads and stores */
    uint64_t seen[2]; /* the sums of the others' repeats at the last look */
    /* The sharer that it last lost the line to, or owes most, and what that had done by when. */
    const struct sharer *peer;
    enum direction peer_direction;
    uint32_t paid; /* since its debts were last forgiven, up to TRUSTED_PAYMENTS + 1 */
    uint64_t peer_bytes;
    uint64_t peer_time;
    guest_address peer_pc;
};

/* Another thread's accesses up to `time` happened before this one's from `since` on. */
struct ordering {
    uint64_t time;
    uint64_t since;
};

struct sharer {
    uint64_t time;
    /* From here on, stores go with each other: it has not been ordered or begun a log since. */
    uint64_t period_start;
    uint32_t quiet_replays;
    uint32_t watches_left;
    bool is_paying; /* in this log */
    atomic_bool is_catching_up;
    bool (*replay_other)(const struct sharer *other);
    _Alignas(LINE) uint16_t number;
    int32_t tid;
    uint64_t left_as; /* how many had left before it, plus one; 0 while it runs */
    guest_address exit_word;
    /* The lines that others have taken. */
    _Alignas(LINE) atomic_uint posted;
    _Atomic guest_address inbox[INBOX_SIZE];
    struct ordering known[MOST_SHARERS][2]; /* the latest, and the one before */
    uint64_t others_times[MOST_SHARERS];    /* when this thread's log was last empty */
    /* A new line takes the first way. The second keeps the busiest line that the first has had. */
    struct line_record records[2][RECORD_SETS];
};

struct directory_entry *line_directory;

/* Neither sharers nor the directory are ever unmapped, since any thread may be reading them. */
static struct {
    atomic_uint count;
    atomic_uint running;
    uint64_t departures;
    struct sharer *sharers[MOST_SHARERS];
} sharing;

static struct sharer *longest_gone(void)
{
    struct sharer *found = NULL;
    for (unsigned i = 0; i < sharing.count; i++) {
        struct sharer *sharer = sharing.sharers[i];
        if (sharer->left_as && (!found || sharer->left_as < found->left_as))
            found = sharer;
    }
    return found;
}

struct sharer *sharing_join(void)
{
    if (!line_directory)
        line_directory = sys_reserve(DIRECTORY_BYTES, PROT_READ | PROT_WRITE);
    struct sharer *sharer = sharing.count >= KEPT_SHARERS ? longest_gone() : NULL;
    if (sharer) {
        /* Its time goes on, so that what others know of it stays true. */
        uint64_t time = sharer->time;
        uint16_t number = sharer->number;
        memset(sharer, 0, PAGE);
        sharer->time = time;
        sharer->number = number;
        SYS(SYS_madvise, (guest_address)sharer + PAGE, sizeof *sharer - PAGE, MADV_DONTNEED);
    } else {
        if (!line_directory || sharing.count == MOST_SHARERS ||
            !(sharer = sys_reserve(sizeof *sharer, PROT_READ | PROT_WRITE)))
            return NULL;
        sharer->number = (uint16_t)sharing.count;
        sharing.sharers[sharing.count] = sharer;
        sharing.count++;
    }
    sharing.running++;
    return sharer;
}

void sharing_leave(struct sharer *sharer)
{
    if (!sharer)
        return;
    sharer->period_start = sharer->time + 1;
    if (sharer->exit_word)
        sharing_access(sharer, (struct line_access){ sharer->exit_word, 4, .kind = ACCESS_STORE },
                       0);
    sharer->left_as = ++sharing.departures;
    sharing.running--;
}

static void raise_known(struct sharer *sharer, unsigned other, uint64_t time)
{
    struct ordering *known = sharer->known[other];
    if (time > known->time) {
        known[1] = known[0];
        known[0] = (struct ordering){ time, sharer->time };
    }
}

/* What `other` did up to `time` happened before, and so did all that it knew of by then. */
static void order_after(struct sharer *sharer, const struct sharer *other, uint64_t time)
{
    if (time <= sharer->known[other->number]->time)
        return;
    raise_known(sharer, other->number, time);
    sharer->period_start = sharer->time;
    for (unsigned i = 0, count = sharing.count; i < count; i++) {
        const struct ordering *known = &other->known[i][other->known[i]->since > time];
        if (known->since <= time)
            raise_known(sharer, i, known->time);
    }
}

void sharing_note_birth(struct sharer *child, struct sharer *parent, guest_address exit_word)
{
    if (!child || !parent)
        return;
    /* To start a thread is to update the C library's count of them, which others have updated as
     * they ended. That is not to wait for them, as it is to read an exit word. */
    for (unsigned i = 0; i < sharing.count; i++) {
        struct ordering *known = parent->known[i];
        bool is_joined = sharing.sharers[i]->left_as && known->time == sharing.sharers[i]->time;
        if (!is_joined && known->since + STARTING_ACCESSES >= parent->time)
            known[0] = known[1];
    }
    child->exit_word = exit_word;
    order_after(child, parent, parent->time);
}

bool sharing_begin(struct sharer *sharer, int32_t tid)
{
    if (sharer->tid != tid)
        sharer->tid = tid;
    sharer->period_start = sharer->time + 1;
    sharer->watches_left = MOST_WATCHES;
    sharer->is_paying = false;
    sharer->replay_other = NULL;
    if (sharing.running > 1)
        sharer->quiet_replays = 0;
    else if (sharer->quiet_replays < REPLAYS_UNTIL_ALONE)
        sharer->quiet_replays++;
    return sharer->quiet_replays < REPLAYS_UNTIL_ALONE;
}

void sharing_allow_catching_up(struct sharer *sharer, bool (*replay)(const struct sharer *other))
{
    sharer->replay_other = replay;
}

void sharing_end(struct sharer *sharer)
{
    sharer->replay_other = NULL;
    for (unsigned i = 0, count = sharing.count; i < count; i++)
        sharer->others_times[i] = sharing.sharers[i]->time;
}

guest_address sharing_next_taken(struct sharer *sharer)
{
    for (unsigned posted; (posted = sharer->posted);) {
        if (posted > INBOX_SIZE) {
            sharer->posted = 0;
            return ANY_LINES;
        }
        guest_address line = sharer->inbox[posted - 1];
        if (atomic_compare_exchange_weak(&sharer->posted, &posted, posted - 1) && line)
            return line;
    }
    return 0;
}

static void post(struct sharer *holder, guest_address line)
{
    if (holder->left_as || holder->posted > INBOX_SIZE)
        return;
    unsigned place = holder->posted++;
    if (place < INBOX_SIZE)
        atomic_store_explicit(&holder->inbox[place], line, memory_order_relaxed);
}

void sharing_prefetch(guest_address address)
{
    __builtin_prefetch(entry_of(address));
}

static size_t record_set(guest_address line)
{
    return (line / LINE + line / LINE / RECORD_SETS * 37) % RECORD_SETS;
}

static struct line_record *find_record(const struct sharer *sharer, guest_address line)
{
    const struct line_record *record = &sharer->records[0][record_set(line)];
    if (record->line != line)
        record = &sharer->records[1][record_set(line)];
    return record->line == line ? (struct line_record *)record : NULL;
}

/* It fades as the thread goes on without the line. */
static uint64_t heat_of(const struct sharer *sharer, const struct line_record *record)
{
    const struct activity *of = record->of;
    uint64_t idle = sharer->time - (of[LOADS].time > of[STORES].time ? of[LOADS] : of[STORES]).time;
    return (of[LOADS].repeats + of[STORES].repeats + record->owed[STORES]) / (1 + (idle >> 20));
}

static struct line_record *add_record(struct sharer *sharer, guest_address line)
{
    struct line_record *record = &sharer->records[0][record_set(line)];
    struct line_record *kept = &sharer->records[1][record_set(line)];
    if (record->of[LOADS].repeats | record->of[STORES].repeats | record->owed[STORES] &&
        heat_of(sharer, record) >= heat_of(sharer, kept))
        *kept = *record;
    static const struct line_record blank;
    /* A copy, since the compiler would clear it with a slow string instruction. */
    *record = *(const volatile struct line_record *)&blank;
    record->line = line;
    record->first_time = sharer->time;
    return record;
}

/* Those of another thread's repeats that did not happen before, if they were evenly spread. */
static uint64_t concurrent_repeats(const struct line_record *record, enum direction direction,
                                   uint64_t known)
{
    uint64_t repeats = record->of[direction].repeats;
    uint64_t first = record->first_time;
    uint64_t last = record->of[direction].time;
    if (last <= known)
        return 0;
    if (known <= first)
        return repeats;
    /* A sampled access is many repeats, so there may be more of them than of time. */
    uint64_t span = last - first;
    return repeats > span ? repeats / span * (last - known)
                          : (last - known) / (span / (repeats + 1) + 1);
}

/* The other threads that have a record of a line. */
struct line_peers {
    size_t count;
    struct line_peer {
        struct sharer *sharer;
        const struct line_record *record;
    } items[64];
};

static void find_peers(struct line_peers *peers, const struct sharer *sharer, guest_address line,
                       unsigned mask)
{
    for (; mask; mask &= mask - 1) {
        for (unsigned i = (unsigned)__builtin_ctz(mask); i < sharing.count; i += 16) {
            struct sharer *other = sharing.sharers[i];
            const struct line_record *record = other == sharer ? NULL : find_record(other, line);
            if (record && peers->count < COUNT_OF(peers->items))
                peers->items[peers->count++] = (struct line_peer){ other, record };
        }
    }
}

/* Adds what the others have repeated since the last look. Loads count where they outnumber the
 * same thread's stores, which would have taken the line anyway. */
static void run_into_debt(const struct sharer *sharer, struct line_record *record,
                          const struct line_peers *peers, enum direction direction)
{
    uint64_t all = 0, concurrent = 0, most = 0;
    const struct line_peer *creditor = NULL;
    for (const struct line_peer *peer = peers->items; peer < peers->items + peers->count; peer++) {
        uint64_t known = sharer->known[peer->sharer->number]->time;
        uint64_t repeats = concurrent_repeats(peer->record, direction, known);
        uint64_t stores = direction == LOADS ? concurrent_repeats(peer->record, STORES, known) : 0;
        repeats = repeats > stores ? repeats - stores : 0;
        all += peer->record->of[direction].repeats;
        concurrent += repeats;
        if (repeats > most) {
            most = repeats;
            creditor = peer;
        }
    }
    uint64_t unseen = all > record->seen[direction] ? all - record->seen[direction] : 0;
    record->seen[direction] = all;
    if (!creditor || !unseen)
        return;
    record->owed[direction] += unseen < concurrent ? unseen : concurrent;
    if (record->owed[direction] >= record->owed[!direction]) {
        const struct activity *theirs = &creditor->record->of[direction];
        record->peer = creditor->sharer;
        record->peer_direction = direction;
        record->peer_bytes = theirs->bytes | theirs->earlier_bytes;
        record->peer_time = theirs->time;
        record->peer_pc = theirs->pc;
    }
}

/* Returns whether the line has stores that the thread has yet to learn of. */
static bool read_signal(struct sharer *sharer, const struct directory_entry *entry, uint16_t words)
{
    const struct sharer *writer = sharing.sharers[entry->writer - 1];
    uint64_t time = entry->time;
    if (writer == sharer || time <= sharer->known[writer->number]->time)
        return false;
    const union recent_stores stores = entry->stores;
    if (words & stores.words)
        order_after(sharer, writer, time);
    else if (words & stores.earlier_words && stores.earlier_by < time)
        order_after(sharer, writer, time - stores.earlier_by);
    return !(words & stores.words);
}

/* Logs are replayed late, so a thread may have read this store and been replayed first. */
static void write_signal(const struct sharer *sharer, const struct directory_entry *entry,
                         const struct line_peers *peers, uint64_t bytes)
{
    for (const struct line_peer *peer = peers->items; peer < peers->items + peers->count; peer++) {
        const struct activity *loads = &peer->record->of[LOADS];
        if (loads->bytes & bytes && loads->time > sharer->others_times[peer->sharer->number])
            order_after(peer->sharer, sharer, sharer->time);
    }
    struct sharer *writer = entry->writer ? sharing.sharers[entry->writer - 1] : NULL;
    if (writer && writer != sharer && bytes_in_words(entry->stores.words) & bytes &&
        entry->time > sharer->others_times[writer->number])
        order_after(writer, sharer, sharer->time);
}

/* Two threads never wait for each other. */
static __attribute__((noinline)) void catch_up(struct sharer *sharer, const struct sharer *other)
{
    sharer->is_catching_up = true;
    for (int left = CATCH_UP_TRIES;
         left-- && !other->left_as && !other->is_catching_up && !sharer->replay_other(other);)
        SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = CATCH_UP_PAUSE_NS }, 0);
    sharer->is_catching_up = false;
    sharer->replay_other = NULL;
}

/* Of the further accesses that a sampled one stands for, those that will go unseen. A debt has as
 * many watched as it takes to pay it, and those count for themselves. */
static uint64_t unwatched_accesses(const struct sharer *sharer, struct activity *own,
                                   uint64_t weight, uint64_t owed)
{
    if (own->time < sharer->period_start)
        own->stood_for = 0;
    own->stood_for += weight - 1;
    uint64_t beyond = own->stood_for > owed ? own->stood_for - owed : 0;
    return beyond < weight - 1 ? beyond : weight - 1;
}

/* Pays what it can, and returns the verdict. An access that has had its share of misses is no
 * repeat: a load and a store make one miss, while two stores make one each. */
static unsigned settle(struct sharer *sharer, struct line_record *record, struct line_access access,
                       uint64_t bytes, guest_address pc)
{
    enum direction direction = access.kind & ACCESS_STORE ? STORES : LOADS;
    if (record->peer && record->peer_time <= sharer->known[record->peer->number]->time)
        record->owed[LOADS] = record->owed[STORES] = record->paid = 0;
    enum direction paid = record->owed[STORES] || direction == LOADS ? STORES : LOADS;
    /* A load and then a store are one update. Either could miss, so they take turns to pay. */
    bool updates = direction == LOADS ? bytes & record->of[STORES].bytes
                                      : record->of[LOADS].time + 1 == sharer->time;
    bool is_excused = paid == STORES && updates && record->of[LOADS].count % 2 == 0;
    bool owes = record->owed[paid], pays = owes && !is_excused;
    record->owed[paid] -= pays;

    struct activity *own = &record->of[direction];
    if (bytes & (own->bytes | own->earlier_bytes)) {
        own->repeats += owes ? paid == STORES && direction == STORES : access.weight != 0;
        if (access.weight)
            own->repeats += unwatched_accesses(sharer, own, access.weight, record->owed[paid]);
    }
    if (own->count++ % RECENT_ACCESSES == 0) {
        own->earlier_bytes = own->bytes;
        own->bytes = 0;
    }
    own->bytes |= bytes;
    own->time = sharer->time;
    own->pc = pc ? pc : own->pc;
    if (pays) {
        sharer->is_paying = true;
        sharer->quiet_replays = 0;
        record->paid += record->paid < TRUSTED_PAYMENTS;
    }
    if (UNLIKELY(record->paid == TRUSTED_PAYMENTS) && record->owed[paid] > MOST_SIGNAL_DEBT &&
        sharer->replay_other) {
        record->paid++;
        catch_up(sharer, record->peer);
    }
    return (pays ? LINE_LOST : 0U) | (record->owed[STORES] ? LINE_WATCHED : 0U) |
           (record->owed[LOADS] ? LINE_STORES_WATCHED : 0U);
}

static uint16_t words_of(struct line_access access)
{
    uint64_t first = access.address % LINE / 4,
             last = (access.address % LINE + access.size - 1) / 4;
    return (uint16_t)((2U << (last < 16 ? last : 15)) - (1U << first));
}

static uint64_t bytes_of(guest_address address, uint32_t size)
{
    return UINT64_MAX >> (size < LINE ? LINE - size : 0) << address % LINE;
}

static uint64_t holder_bit(const struct sharer *sharer)
{
    return (uint64_t)1 << sharer->number % 64;
}

static void blame_writer(struct line_record *record, const struct directory_entry *entry,
                         guest_address pc)
{
    guest_address line = record->line;
    record->peer = sharing.sharers[entry->writer - 1];
    record->peer_direction = STORES;
    record->peer_pc = pc ? *store_pc_of(line) : 0;
    const struct line_record *theirs = find_record(record->peer, line);
    uint64_t exactly = theirs ? theirs->of[STORES].bytes | theirs->of[STORES].earlier_bytes : 0;
    uint64_t roughly = bytes_in_words(entry->stores.words);
    record->peer_bytes = exactly & roughly ? exactly & roughly : roughly;
}

/* For a line that is sampled, or that others use. The entry is a copy, as they left it. */
static __attribute__((noinline)) unsigned meet(struct sharer *sharer,
                                               const struct directory_entry *entry,
                                               struct line_access access, guest_address pc)
{
    guest_address line = access.address - access.address % LINE;
    uint64_t bytes = bytes_of(access.address, access.size);
    bool stores = access.kind & ACCESS_STORE;
    bool is_lost = access.was_held && entry->writer && !(entry->holders & holder_bit(sharer));
    uint16_t own = (uint16_t)(1U << sharer->number % 16);
    struct line_peers peers;
    peers.count = 0;
    if (stores || entry->writer)
        find_peers(&peers, sharer, line,
                   entry->recorded & (sharing.count > 16 ? ~0U : ~(unsigned)own));
    struct line_record *record = find_record(sharer, line);
    /* A sample of a miss names the other thread's very bytes, which only a record has. */
    bool takes = stores && pc && entry->holders & ~holder_bit(sharer);
    if (!record && (access.weight || is_lost || peers.count || takes))
        record = add_record(sharer, line);
    if (record && !(entry->recorded & own))
        __atomic_fetch_or(&entry_of(line)->recorded, own, __ATOMIC_RELAXED);
    if (is_lost && !(record->owed[LOADS] | record->owed[STORES]))
        blame_writer(record, entry, pc);
    if (peers.count)
        run_into_debt(sharer, record, &peers, STORES);
    if (peers.count && stores)
        run_into_debt(sharer, record, &peers, LOADS);

    unsigned verdict = is_lost ? LINE_LOST : 0;
    /* Each thread that binds a symbol updates the dynamic linker's statistics, but waits for none.
     */
    if ((!record || record->owed[STORES] <= MOST_SIGNAL_DEBT) &&
        !range_holds(process.dynamic_linker, line)) {
        if (entry->writer &&
            read_signal(sharer, entry, access.kind & ACCESS_LOAD ? words_of(access) : 0) &&
            !stores && sharer->watches_left) {
            sharer->watches_left--;
            verdict |= LINE_WATCHED;
        }
        if (stores && (!record || record->of[STORES].repeats <= MOST_SIGNAL_DEBT))
            write_signal(sharer, entry, &peers, bytes);
    }
    if (!record)
        return verdict;
    record->met[stores] = sharer->time;
    return verdict | settle(sharer, record, access, bytes, pc);
}

static __attribute__((noinline)) void take_from_others(const struct sharer *sharer,
                                                       uint64_t holders, guest_address line)
{
    for (; holders; holders &= holders - 1)
        for (unsigned i = (unsigned)__builtin_ctzll(holders); i < sharing.count; i += 64)
            if (i != sharer->number)
                post(sharing.sharers[i], line);
}

unsigned sharing_access(struct sharer *sharer, struct line_access access, guest_address pc)
{
    guest_address line = access.address - access.address % LINE;
    uint64_t own = holder_bit(sharer), time = ++sharer->time;
    bool stores = access.kind & ACCESS_STORE;
    /* One look in each log will do, and spares the real caches the very contention. */
    struct line_record *record = UNLIKELY(sharer->is_paying) ? find_record(sharer, line) : NULL;
    if (record && record->met[stores] >= sharer->period_start &&
        record->owed[STORES] + (stores ? record->owed[LOADS] : 0) > MOST_SIGNAL_DEBT)
        return settle(sharer, record, access, bytes_of(access.address, access.size), pc);

    uint16_t as_writer = (uint16_t)(sharer->number + 1);
    struct directory_entry *entry = claim_entry(line, own);
    bool has_changed_hands = (entry->writer && entry->writer != as_writer) || entry->holders != own;
    bool has_other_records = entry->recorded & ~(sharing.count > 16 ? 0 : 1U << sharer->number);
    unsigned verdict = 0;
    if (UNLIKELY(access.weight ||
                 ((stores || entry->writer) && (has_changed_hands || has_other_records)))) {
        const struct directory_entry copy = copy_entry(entry);
        verdict = meet(sharer, &copy, access, pc);
    }
    if (!stores) {
        if (!(entry->holders & own))
            entry->holders |= own;
        return verdict;
    }

    if (UNLIKELY(has_changed_hands)) {
        take_from_others(sharer, entry->holders, line);
        entry->holders = own;
        entry->stores_to_watch = WATCHED_STORES;
    } else if (UNLIKELY(entry->stores_to_watch)) {
        entry->stores_to_watch--;
    }
    note_store(entry, as_writer, time, sharer->period_start, words_of(access));
    if (pc)
        *store_pc_of(line) = pc;
    return verdict | (entry->stores_to_watch ? LINE_STORES_WATCHED : 0);
}

struct soft_contention sharing_contention(const struct sharer *sharer, guest_address address,
                                          uint32_t size)
{
    guest_address line = address - address % LINE;
    struct soft_contention found = { .bytes = bytes_of(address, size) };
    const struct line_record *record = find_record(sharer, line);
    if (!record || !record->peer)
        return found;
    found.peer_tid = record->peer->tid;
    found.peer_stores = record->peer_direction == STORES;
    found.peer_bytes = record->peer_bytes;
    found.peer_address = record->peer_pc;
    return found;
}
