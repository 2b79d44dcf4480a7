#include "translator/tools/sharing.h"

enum {
    MOST_SHARERS = 4096,
    /* An ended thread's records are kept until there are this many sharers. */
    KEPT_SHARERS = 32,
    DIRECTORY_BITS = 19,
    USE_SETS = 2048,
    LINE = 64,
    /* Bytes are recent for this many accesses to their line, or up to a gap of this many to others.
     * They also age when their thread is ordered, since a reader takes on all that it knew. */
    RECENT_ACCESSES = 16,
    RECENT_GAP = 256,
    /* So many stores of each thread between two looks make a line contended, not a signal. */
    MOST_SIGNAL_STORES = 8,
    ENDING_ACCESSES = 32,
    REPLAYS_UNTIL_ALONE = 256,
};

enum direction {
    LOADS,
    STORES, /* read-modify-writes too */
};

/* A thread's loads of one line, or its stores. Times count that thread's accesses. */
struct activity {
    uint64_t bytes; /* a bit for each recent one */
    uint64_t time;
    uint64_t earlier_bytes;
    uint64_t earlier_time;
    uint64_t repeats; /* accesses to bytes that were in either mask */
    guest_address pc;
};

struct line_record {
    guest_address line;
    uint64_t blocked[2]; /* an access to these bytes has to look at the other threads */
    uint64_t owed[2];    /* misses, for the others' loads and stores */
    uint8_t counts[2];
    uint8_t peer_direction;
    uint16_t peer; /* the sharer that it last lost the line to, or owes most, plus one */
    struct activity of[2];
    uint64_t first_time;
    uint64_t seen[2];   /* the sums of the others' repeats at the last look */
    uint64_t owed_time; /* the peer's time that the debt reaches up to */
};

/* A sharer has bit number % 64 in each mask. */
struct directory_entry {
    uint64_t line_number : 48;
    uint64_t writer : 16; /* the latest, plus one */
    uint64_t holders;
    uint64_t users;
    uint64_t writers;
};

/* Another thread's accesses up to `time` happened before this one's from `since` on. */
struct ordering {
    uint64_t time;
    uint64_t since;
};

struct sharer {
    uint64_t time;
    uint64_t last_ordered; /* when it last came to be ordered after more of another thread */
    uint32_t quiet_replays;
    _Alignas(LINE) uint16_t number;
    int32_t tid;
    uint64_t left_as; /* how many had left before it, plus one; 0 while it runs */
    guest_address exit_word;
    struct ordering known[MOST_SHARERS][2]; /* the latest, and the one before */
    uint64_t others_times[MOST_SHARERS];    /* when this thread's log was last empty */
    /* A new line takes the first way. The second keeps the busiest line that the first has had. */
    struct line_record uses[2][USE_SETS];
};

/* Neither sharers nor the directory are ever unmapped, since any thread may be reading them. */
static struct {
    struct directory_entry *directory;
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
    if (!sharing.directory)
        sharing.directory =
            sys_reserve(sizeof *sharing.directory << DIRECTORY_BITS, PROT_READ | PROT_WRITE);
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
        if (!sharing.directory || sharing.count == MOST_SHARERS ||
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
    if (sharer->exit_word)
        sharing_access(sharer, (struct line_access){ sharer->exit_word, 4, ACCESS_STORE }, 0);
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
    sharer->last_ordered = sharer->time;
    for (unsigned i = 0, count = sharing.count; i < count; i++) {
        const struct ordering *known = &other->known[i][other->known[i]->since > time];
        if (known->since <= time)
            raise_known(sharer, i, known->time);
    }
}

void sharing_note_birth(struct sharer *child, const struct sharer *parent, guest_address exit_word)
{
    if (child && parent) {
        child->exit_word = exit_word;
        order_after(child, parent, parent->time);
    }
}

bool sharing_begin(struct sharer *sharer, int32_t tid)
{
    if (sharer->tid != tid)
        sharer->tid = tid;
    if (sharing.running > 1)
        sharer->quiet_replays = 0;
    else if (sharer->quiet_replays < REPLAYS_UNTIL_ALONE)
        sharer->quiet_replays++;
    return sharer->quiet_replays < REPLAYS_UNTIL_ALONE;
}

void sharing_end(struct sharer *sharer)
{
    for (unsigned i = 0, count = sharing.count; i < count; i++)
        sharer->others_times[i] = sharing.sharers[i]->time;
}

static size_t use_set(guest_address line)
{
    return (line / LINE + line / LINE / USE_SETS * 37) % USE_SETS;
}

/* Threads' stacks and malloc's arenas lie at multiples of large powers of two. */
static struct directory_entry *entry_of(guest_address line)
{
    uint64_t number = line / LINE;
    return &sharing.directory[(number + (number >> DIRECTORY_BITS) * 0x9e377) %
                              (1U << DIRECTORY_BITS)];
}

static inline struct line_record *find_use(const struct sharer *sharer, guest_address line)
{
    const struct line_record *use = &sharer->uses[0][use_set(line)];
    if (UNLIKELY(use->line != line))
        use += USE_SETS;
    return use->line == line ? (struct line_record *)use : NULL;
}

static uint64_t heat_of(const struct line_record *use)
{
    return use->of[LOADS].repeats + use->of[STORES].repeats + use->owed[STORES];
}

static uint64_t last_time_of(const struct line_record *use)
{
    return use->of[LOADS].time > use->of[STORES].time ? use->of[LOADS].time : use->of[STORES].time;
}

static __attribute__((noinline)) struct line_record *add_use(struct sharer *sharer,
                                                             guest_address line)
{
    struct line_record *use = &sharer->uses[0][use_set(line)];
    struct line_record *kept = use + USE_SETS;
    /* A line's heat fades as the thread goes on without it. */
    if (heat_of(use) > RECENT_ACCESSES &&
        heat_of(use) >= heat_of(kept) / (1 + (sharer->time - last_time_of(kept)) / (1 << 24)))
        *kept = *use;
    use->line = line;
    use->blocked[LOADS] = use->blocked[STORES] = UINT64_MAX;
    use->first_time = sharer->time;
    use->peer = 0;
    /* Field by field, since the compiler would clear the whole with a slow string instruction. */
    for (size_t i = 0; i < COUNT_OF(use->of); i++) {
        use->owed[i] = use->seen[i] = use->counts[i] = 0;
        use->of[i] = (struct activity){ 0 };
    }
    return use;
}

/* Those of another thread's repeats that did not happen before, if they were evenly spread. */
static uint64_t concurrent_repeats(const struct line_record *use, enum direction direction,
                                   uint64_t known)
{
    uint64_t repeats = use->of[direction].repeats;
    uint64_t first = use->first_time;
    uint64_t last = use->of[direction].time;
    if (last <= known)
        return 0;
    return known <= first ? repeats : (last - known) / ((last - first) / (repeats + 1) + 1);
}

/* A thread that comes to a line, and the others that use it. */
struct meeting {
    struct sharer *sharer;
    struct line_record *use;
    uint64_t bytes;
    uint32_t kind;
    size_t count;
    struct peer_use {
        struct sharer *sharer;
        struct line_record *use;
    } peers[64];
};

static void find_peers(struct meeting *meeting, uint64_t mask)
{
    meeting->count = 0;
    for (; mask; mask &= mask - 1) {
        for (unsigned i = (unsigned)__builtin_ctzll(mask); i < sharing.count; i += 64) {
            struct sharer *other = sharing.sharers[i];
            struct line_record *use =
                other == meeting->sharer ? NULL : find_use(other, meeting->use->line);
            if (use && meeting->count < COUNT_OF(meeting->peers))
                meeting->peers[meeting->count++] = (struct peer_use){ other, use };
        }
    }
}

/* Adds what the others have repeated since the last look. Loads count where they outnumber the
 * same thread's stores, which would have taken the line anyway. */
static void run_into_debt(const struct meeting *meeting, enum direction direction)
{
    struct line_record *use = meeting->use;
    uint64_t all = 0, concurrent = 0, most = 0;
    const struct peer_use *creditor = NULL;
    for (const struct peer_use *peer = meeting->peers; peer < meeting->peers + meeting->count;
         peer++) {
        uint64_t known = meeting->sharer->known[peer->sharer->number]->time;
        uint64_t repeats = concurrent_repeats(peer->use, direction, known);
        uint64_t stores = direction == LOADS ? concurrent_repeats(peer->use, STORES, known) : 0;
        repeats = repeats > stores ? repeats - stores : 0;
        all += peer->use->of[direction].repeats;
        concurrent += repeats;
        if (repeats > most) {
            most = repeats;
            creditor = peer;
        }
    }
    uint64_t unseen = all > use->seen[direction] ? all - use->seen[direction] : 0;
    use->seen[direction] = all;
    if (!creditor || !unseen)
        return;
    use->owed[direction] += unseen < concurrent ? unseen : concurrent;
    if (use->owed[direction] >= use->owed[!direction]) {
        use->peer = creditor->sharer->number + 1U;
        use->peer_direction = (uint8_t)direction;
        use->owed_time = creditor->use->of[direction].time;
    }
}

/* Returns the bytes whose stores the thread has yet to learn of. */
static uint64_t read_signal(const struct meeting *meeting, const struct peer_use *peer)
{
    const struct activity stores = peer->use->of[STORES];
    /* A thread counts itself out as it ends, and whoever starts the next one reads that count. It
     * has not waited for the end, as one has that reads the exit word, which is the very last. */
    uint64_t to_end = peer->sharer->time - stores.time;
    if (peer->sharer->left_as && to_end && to_end <= ENDING_ACCESSES)
        return 0;
    if (meeting->kind & ACCESS_LOAD && meeting->bytes & (stores.bytes | stores.earlier_bytes))
        order_after(meeting->sharer, peer->sharer,
                    meeting->bytes & stores.bytes ? stores.time : stores.earlier_time);
    uint64_t known = meeting->sharer->known[peer->sharer->number]->time;
    return (stores.time > known ? stores.bytes : 0) |
           (stores.earlier_time > known ? stores.earlier_bytes : 0);
}

/* Logs are replayed late, so a thread may have read this store and been replayed first. */
static void write_signal(const struct meeting *meeting, const struct peer_use *peer)
{
    const struct sharer *sharer = meeting->sharer;
    uint64_t last_store = meeting->use->of[STORES].time;
    if (last_store && sharer->time - last_store <= RECENT_GAP)
        return;
    for (const struct activity *theirs = peer->use->of; theirs < peer->use->of + 2; theirs++)
        if (theirs->bytes & meeting->bytes &&
            theirs->time > sharer->others_times[peer->sharer->number])
            order_after(peer->sharer, sharer, sharer->time);
}

static void meet(struct meeting *meeting)
{
    struct line_record *use = meeting->use;
    bool stores = meeting->kind & ACCESS_STORE;
    run_into_debt(meeting, STORES);
    if (stores)
        run_into_debt(meeting, LOADS);
    bool is_signal = use->owed[STORES] <= MOST_SIGNAL_STORES * meeting->count;
    uint64_t unread = 0;
    for (const struct peer_use *peer = meeting->peers; peer < meeting->peers + meeting->count;
         peer++) {
        if (is_signal)
            unread |= read_signal(meeting, peer);
        if (is_signal && stores)
            write_signal(meeting, peer);
        for (enum direction lost = stores ? LOADS : STORES; lost <= STORES; lost++)
            if (peer->use->blocked[lost] != UINT64_MAX)
                peer->use->blocked[lost] = UINT64_MAX;
    }
    use->blocked[LOADS] |= unread & ~meeting->bytes;
}

/* Gets the line for loading, or for storing too. Returns whether the thread's copy was invalid. */
static __attribute__((noinline)) bool acquire(struct sharer *sharer, struct line_record *use,
                                              uint64_t bytes, uint32_t kind)
{
    struct directory_entry *entry = entry_of(use->line);
    __builtin_prefetch(entry + 4);
    uint64_t own = (uint64_t)1 << sharer->number % 64;
    bool stores = kind & ACCESS_STORE;
    if (entry->line_number != use->line / LINE)
        *entry = (struct directory_entry){ use->line / LINE & ((1ULL << 48) - 1), 0, own, own, 0 };
    bool is_invalid = entry->writer && !(entry->holders & own);
    if (is_invalid && !(use->owed[LOADS] | use->owed[STORES])) {
        use->peer = entry->writer;
        use->peer_direction = STORES;
    }
    use->blocked[LOADS] = 0;
    use->blocked[STORES] = stores ? 0 : UINT64_MAX;
    uint64_t others =
        (stores ? entry->users : entry->writers) & (sharing.count > 64 ? ~0ULL : ~own);
    if (stores) {
        entry->writer = (uint16_t)(sharer->number + 1);
        entry->writers |= own;
    }
    if (stores || !(entry->holders & own)) {
        entry->holders = stores ? own : entry->holders | own;
        entry->users |= own;
    }
    if (others) {
        struct meeting meeting;
        meeting.sharer = sharer;
        meeting.use = use;
        meeting.bytes = bytes;
        meeting.kind = kind;
        find_peers(&meeting, others);
        meet(&meeting);
    }
    return is_invalid;
}

/* Returns whether there was something to pay. `counts` is cleared if the access has had its share
 * of misses: a load and a store make one, while two stores make one each. */
static __attribute__((noinline)) bool pay(struct sharer *sharer, struct line_record *use,
                                          enum direction direction, bool *counts)
{
    if (use->owed_time <= sharer->known[use->peer - 1]->time)
        use->owed[LOADS] = use->owed[STORES] = 0;
    enum direction paid = use->owed[STORES] || direction == LOADS ? STORES : LOADS;
    if (!use->owed[paid])
        return false;
    use->owed[paid]--;
    *counts = paid == STORES && direction == STORES;
    sharer->quiet_replays = 0;
    return true;
}

static uint64_t bytes_of(guest_address address, uint32_t size)
{
    return UINT64_MAX >> (size < LINE ? LINE - size : 0) << address % LINE;
}

enum line_loss sharing_access(struct sharer *sharer, struct line_access access, guest_address pc)
{
    guest_address line = access.address - access.address % LINE;
    uint64_t bytes = bytes_of(access.address, access.size);
    enum direction direction = access.kind & ACCESS_STORE ? STORES : LOADS;
    uint64_t time = ++sharer->time;
    struct line_record *use = find_use(sharer, line);
    if (UNLIKELY(!use))
        use = add_use(sharer, line);
    enum line_loss loss = LINE_KEPT;
    bool counts = true;
    if (UNLIKELY(bytes & use->blocked[direction]) && acquire(sharer, use, bytes, access.kind))
        loss = LINE_INVALID;
    if (UNLIKELY(use->owed[STORES] | (direction == STORES ? use->owed[LOADS] : 0)) &&
        pay(sharer, use, direction, &counts))
        loss = LINE_CONTENDED;

    struct activity *own = &use->of[direction];
    own->repeats += counts && bytes & (own->bytes | own->earlier_bytes);
    if (UNLIKELY(use->counts[direction]++ % RECENT_ACCESSES == 0 || time - own->time > RECENT_GAP ||
                 own->time < sharer->last_ordered)) {
        own->earlier_bytes = own->bytes;
        own->earlier_time = own->time;
        own->bytes = 0;
    }
    own->bytes |= bytes;
    own->time = time;
    own->pc = pc;
    return loss;
}

struct soft_contention sharing_contention(const struct sharer *sharer, guest_address address,
                                          uint32_t size)
{
    guest_address line = address - address % LINE;
    struct soft_contention found = { .bytes = bytes_of(address, size) };
    const struct line_record *use = find_use(sharer, line);
    if (!use || !use->peer)
        return found;
    const struct sharer *peer = sharing.sharers[use->peer - 1];
    const struct line_record *theirs = find_use(peer, line);
    found.peer_tid = peer->tid;
    found.peer_stores = use->peer_direction == STORES;
    if (theirs) {
        const struct activity *activity = &theirs->of[use->peer_direction];
        bool is_one_run = activity->time - activity->earlier_time <= RECENT_GAP;
        found.peer_bytes = activity->bytes | (is_one_run ? activity->earlier_bytes : 0);
        found.peer_address = activity->pc;
    }
    return found;
}
