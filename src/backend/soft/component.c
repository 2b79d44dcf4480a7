#include "backend/soft/component.h"

#include "backend/soft/failures.h"
#include "backend/soft/machine.h"
#include "backend/uncounted.h"
#include "base/error.h"
#include "base/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__) && !defined(__ILP32__)

#define FILE_NAME "libtally-soft.so"

/* The linker gathers what backend/uncounted.h marks between these, if anything is marked. */
#define SECTION_BOUND(name)                                                                        \
    extern uncounted_function name[] __attribute__((weak, visibility("hidden")))
SECTION_BOUND(__start_uncounted_functions);
SECTION_BOUND(__stop_uncounted_functions);
SECTION_BOUND(__start_starting_functions);
SECTION_BOUND(__stop_starting_functions);

static size_t count_between(const uncounted_function *start, const uncounted_function *stop)
{
    return ((uintptr_t)stop - (uintptr_t)start) / sizeof *start;
}

/* There is one translator in a process, whatever number of sets use it. */
static struct soft_component loaded;
static struct tally_error outcome;

static enum soft_failure prepare(const struct soft_translator *translator)
{
    return translator->prepare(
        getauxval(AT_HWCAP2), __start_uncounted_functions,
        count_between(__start_uncounted_functions, __stop_uncounted_functions),
        __start_starting_functions,
        count_between(__start_starting_functions, __stop_starting_functions));
}

/* In a command that is being counted, the translator that does so serves this process as well. It
 * learns of the uncounted functions before any runs, since their work depends on the host. */
static __attribute__((constructor(101))) void join_running_translator(void)
{
    int program_errno = errno;
    long running = syscall(SYS_prctl, SOFT_ASK_FOR_TRANSLATOR, 0, 0, 0, 0);
    errno = program_errno;
    loaded.translator = running > 0 ? (const struct soft_translator *)running : NULL;
    loaded.is_on_virtual_machine = loaded.translator && soft_machine_is_virtual();
    if (loaded.translator && strcmp(loaded.translator->version, TALLY_VERSION) == 0)
        prepare(loaded.translator);
}

static bool try_folder(char found[SOFT_PATH_SIZE], const char *folder, const char *below)
{
    char path[SOFT_PATH_SIZE];
    snprintf(path, sizeof path, "%s%s/" FILE_NAME, folder, below);
    return realpath(path, found);
}

static bool try_origin(char found[SOFT_PATH_SIZE])
{
    Dl_info info;
    struct link_map *object = NULL;
    bool in_library =
        dladdr1(&loaded, &info, (void **)&object, RTLD_DL_LINKMAP) && object && *object->l_name;
    char origin[SOFT_PATH_SIZE];
    if (getauxval(AT_SECURE) || !realpath(in_library ? object->l_name : "/proc/self/exe", origin))
        return false;
    *strrchr(origin, '/') = '\0';
    return try_folder(found, origin, "") || try_folder(found, origin, "/../lib");
}

/* A program with the static library can lie anywhere, so the build's places come last. */
static bool find_translator(char found[SOFT_PATH_SIZE])
{
    const char *given = secure_getenv("TALLY_SOFT_PMU");
    if (given && *given)
        return realpath(given, found);
    if (try_origin(found) || try_folder(found, INSTALLED_IN, ""))
        return true;
    struct stat file;
    return !getauxval(AT_SECURE) && try_folder(found, BUILT_IN, "") && stat(found, &file) == 0 &&
           (file.st_uid == geteuid() || file.st_uid == 0);
}

static bool may_write_code(void)
{
    void *page =
        mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page != MAP_FAILED && munmap(page, 1) == 0;
}

static int load(struct tally_error *why)
{
    if (!find_translator(loaded.path))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the soft PMU is absent: " FILE_NAME " is neither beside libtally nor in "
                    "%s; install it there, or name the file in TALLY_SOFT_PMU",
                    INSTALLED_IN);
    if (!may_write_code())
        return soft_failure_error(SOFT_NO_CODE_MEMORY, why);
    if (!loaded.translator) {
        void *library = loader_open(loaded.path, RTLD_NOW | RTLD_NODELETE);
        loaded.translator = library ? dlsym(library, "tally_soft_translator") : NULL;
    }
    if (!loaded.translator)
        return fail(why, TALLY_E_UNSUPPORTED, "cannot load the soft PMU: %s", dlerror());
    if (strcmp(loaded.translator->version, TALLY_VERSION) != 0)
        return fail(why, TALLY_E_UNSUPPORTED, "the soft PMU is of tally %s, and this is tally %s",
                    loaded.translator->version, TALLY_VERSION);
    return soft_failure_error(prepare(loaded.translator), why);
}

static void load_once(void)
{
    load(&outcome);
}

int soft_component_load(const struct soft_component **component, struct tally_error *why)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    *component = &loaded;
    return outcome.code ? error_copy(why, &outcome) : 0;
}

static bool seems_usable;

static void look_once(void)
{
    char path[SOFT_PATH_SIZE];
    seems_usable = find_translator(path) && may_write_code();
}

bool soft_component_seems_usable(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_once);
    return seems_usable;
}

#else

bool soft_component_seems_usable(void)
{
    return false;
}

int soft_component_load(const struct soft_component **component, struct tally_error *why)
{
    *component = NULL;
    return fail(why, TALLY_E_UNSUPPORTED, "the soft PMU is absent: it exists for x86-64 alone");
}

#endif
