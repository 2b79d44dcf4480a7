/*
 * Regions: mark parts of a program by name, and get their counts when it exits.
 *
 * They need no set-up, nest, and work from any thread. TALLY_EVENTS and TALLY_METRICS choose what
 * is counted. The results are a table on standard error, or JSON in the file that TALLY_OUTPUT
 * names. Whatever goes wrong is also stated there, so a program may ignore what these calls return.
 *
 * A region of the main thread also counts the threads that mark no regions themselves, such as
 * those of a parallel loop inside it. TALLY_REGION_THREADS=self turns that off.
 */
#ifndef TALLY_REGION_H
#define TALLY_REGION_H

#include <tally/common.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The name is copied. A region ends in the thread that began it. Both return 0, or a negative
 * enum tally_status: TALLY_E_STATE for an end that does not match the last begin. */
TALLY_BOUND_EARLY int tally_region_begin(const char *name);
TALLY_BOUND_EARLY int tally_region_end(const char *name);

/* Reports the calls that have ended so far, and goes on counting. `path` is a JSON file's name,
 * with %r, %h and %p as in TALLY_OUTPUT; NULL reports to the same place as at exit. */
int tally_region_report(const char *path, struct tally_error *why);

#ifdef __cplusplus
}
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
extern "C++" {
/* A region that ends with its scope, also by an exception. The name must last as long. */
class tally_scoped_region
{
  public:
    explicit tally_scoped_region(const char *name) : name_(name)
    {
        tally_region_begin(name);
    }
    ~tally_scoped_region()
    {
        tally_region_end(name_);
    }
    tally_scoped_region(const tally_scoped_region &) = delete;
    tally_scoped_region &operator=(const tally_scoped_region &) = delete;

  private:
    const char *name_;
};
}
#endif

#endif
