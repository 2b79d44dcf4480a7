#include "backend/soft/failures.h"

#include "base/error.h"

static const char *const texts[SOFT_FAILURE_COUNT] = {
    [SOFT_NO_DECODER] = "the soft PMU cannot load the Zydis library that it was built with; "
                        "install that (Debian: libzydis4.0), or raise a low 'ulimit -n'",
    [SOFT_NO_MEMORY] = "the soft PMU was refused memory; raise 'ulimit -v' or -d",
    [SOFT_ADDRESS_LIMIT] = "the program's limit on memory leaves the soft PMU no room; raise "
                           "'ulimit -v' or -d by 64 MB",
    [SOFT_NO_CODE_MEMORY] = "this system forbids memory that is writable and executable, "
                            "which the soft PMU needs",
    [SOFT_NO_MAPS] = "the soft PMU needs /proc to tell what kind of memory code lies in; mount it",
    [SOFT_USES_GS] =
        "the program loads the GS selector, or uses GS in a string instruction, a gather "
        "or a movabs, which cannot be translated",
    [SOFT_SHADOW_STACK] = "the thread has a shadow stack, which translated code cannot keep; "
                          "run with GLIBC_TUNABLES=glibc.cpu.hwcaps=-SHSTK",
    [SOFT_TRANSACTION] = "the program uses transactional memory (RTM), which cannot be translated",
    [SOFT_RESTARTABLE_SEQUENCE] =
        "a restartable sequence (rseq) could not finish; lengthen a very short sampling period, or "
        "count the whole command if the program registers with rseq itself",
    [SOFT_FAR_TRANSFER] = "the program makes a far or 16-bit branch or a 32-bit system call, "
                          "which cannot be translated",
    [SOFT_UNKNOWN_INSTRUCTION] = "the program has an instruction that the soft PMU does not know",
    [SOFT_UNREADABLE_CODE] = "the program runs code that cannot be read, and so not translated",
    [SOFT_DEBUGGER] = "the program is being debugged or single-stepped, so it ran on untranslated",
    [SOFT_SECCOMP] = "the program filters system calls by the address they are made from, or has "
                     "a supervisor decide on an exec, a fork or an exit; neither can be translated",
    [SOFT_TOO_MANY_THREADS] = "the command had more than 65536 threads at once",
    [SOFT_FOREIGN_HANDLER] = "a signal handler may have run uncounted; install handlers before the "
                             "start, or from the thread that is counted",
    [SOFT_PRIVILEGED_EXEC] = "a program with set-user-ID, set-group-ID or capabilities was run, "
                             "which cannot be done translated",
    [SOFT_FOREIGN_EXEC] = "a program was run that is not a readable x86-64 ELF file or script",
    [SOFT_OUT_OF_REACH] =
        "a program was run where the soft PMU cannot start: a security policy may "
        "forbid libtally-soft.so, or 'ulimit -n' leave no five descriptors free",
    [SOFT_NESTED] = "the command ran another command under a soft PMU of its own",
    [SOFT_OTHER_SETTINGS] = "this thread is already counted with another filter or cache geometry, "
                            "or with 32 events that overflow",
    [SOFT_NO_FUNCTION] = "neither the program nor its libraries have the function that irange "
                         "names; it may be stripped or inlined (see nm -C)",
    [SOFT_NO_VARIABLE] = "neither the program nor its libraries have the variable that drange "
                         "names; it may be stripped or thread-local (see nm -C)",
    [SOFT_TOO_MANY_SYMBOLS] = "more than 256 symbols have the name that the range gives; add the "
                              "parameter list, or give the mangled name",
    [SOFT_NOT_IN_COMMAND] =
        "the soft PMU cannot take over another process that already runs; start "
        "both under 'tally run --backend soft', or count it as a command",
    [SOFT_NO_ANSWER] =
        "a thread did not answer the soft PMU's signal (33): it blocks that by a raw "
        "system call, or is stopped or being debugged",
    [SOFT_TOO_MANY_SCOPES] = "the soft PMU counts a thread for 29 sets that reach beyond their own "
                             "thread at most, and 1,023 such sets or 8,192 threads in all",
    [SOFT_PROFILE_LOST] =
        "the counts of a process are missing: it was killed by SIGKILL or a stack overflow, or "
        "was stopped or in another PID namespace when the command ended",
    [SOFT_UNSEEN_READ] =
        "the program reads an event through io_uring, where the soft PMU cannot answer; use read()",
};

const char *soft_failure_text(enum soft_failure failure)
{
    return texts[failure];
}

int soft_failure_error(enum soft_failure failure, struct tally_error *why)
{
    switch (failure) {
    case SOFT_OK:
        return 0;
    case SOFT_NO_MEMORY:
        return fail(why, TALLY_E_NO_MEMORY, "%s", texts[failure]);
    case SOFT_OTHER_SETTINGS:
        return fail(why, TALLY_E_CONFLICT, "%s", texts[failure]);
    case SOFT_NO_FUNCTION:
    case SOFT_NO_VARIABLE:
        return fail(why, TALLY_E_NOT_FOUND, "%s", texts[failure]);
    default:
        return fail(why, TALLY_E_UNSUPPORTED, "%s", texts[failure]);
    }
}
