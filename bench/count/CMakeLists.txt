tally_bench_program(calls SOURCES calls.c ../peer_papi.c LIBRARIES tally papi)
tally_bench_program(footprint SOURCES footprint.c LIBRARIES tally)
