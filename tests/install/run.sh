#!/usr/bin/env bash
# Installs tally outside the checkout, from the package and from a git URL, and uses it there.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
build=${TALLY_BUILD:-$source/build}
unset TALLY_BUILD MAKEFLAGS
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# usage: expect WORDS COMMAND...
expect() {
    local output
    if ! output=$("${@:2}" 2>&1) || ! grep -qE -- "$1" <<<"$output"; then
        printf 'FAILED: %s\nshould print %s, and printed:\n%s\n' "${*:2}" "$1" "$output"
        exit 1
    fi
}

use_installation() (
    prefix=$1
    echo "== using $prefix"
    export PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$prefix/lib/pkgconfig MANPATH=$prefix/share/man
    examples=$prefix/share/doc/tally/examples
    cp "$prefix/bin/tally" file
    expect '[0-9] +page-faults' tally stat -- gzip -kf file
    expect 'gzip' sh -c 'tally record -o samples -- gzip -9kf file && tally report samples'
    if [ "$(uname -m)" = x86_64 ]; then
        expect '[0-9] +instructions +soft' tally stat --backend soft -e instructions -- true
    fi

    read -ra flags < <(pkg-config --cflags --libs tally)
    cc -o shared "$examples/count.c" "${flags[@]}" "-Wl,-rpath,$prefix/lib"
    expect 'page-faults +10[0-9][0-9]' ./shared
    cc -o static "$examples/count.c" "-I$prefix/include" "$prefix/lib/libtally.a"
    expect 'page-faults +10[0-9][0-9]' ./static

    read -ra flags < <(pkg-config --cflags --libs --static tally-report)
    cc -o reader "$examples/report/stacks.c" "-I$prefix/include" \
        "$prefix"/lib/libtally{-report,}.a "${flags[@]}" -Wl,--as-needed
    expect gzip ./reader samples

    read -ra flags < <(pkg-config --cflags --libs tally)
    gfortran -o axpy "$examples/fortran/axpy.f90" "${flags[@]}" "-Wl,-rpath,$prefix/lib"
    expect 'axpy +1 ' ./axpy
    expect 'by hand +1 ' env "PYTHONPATH=$prefix/lib/python3/dist-packages" \
        python3 -B "$examples/python/words.py"

    rm -rf client
    cmake -S "$source/tests/install/client" -B client -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
    cmake --build client >/dev/null
    expect 'page-faults' client/count
    if [ "$(uname -m)" = x86_64 ]; then
        expect 'PAPI_DP_OPS +200000' env TALLY_BACKEND=soft client/dot
        expect 'counting in software' tally run --backend soft -- papi_command_line PAPI_TOT_INS
    fi

    for verb in $(tally --help | awk '/^  [a-z]/ { print $1 }'); do
        expect SYNOPSIS man "tally-$verb"
        expect "tally.$verb" man tally
    done
    test -s "$prefix/share/bash-completion/completions/tally"
)

dpkg-deb --extract "$build"/tally_*.deb unpacked
expect 'libpfm4' dpkg-deb --field "$build"/tally_*.deb Depends
use_installation "$scratch/unpacked/usr"

echo "== the source archive"
tar -tzf "$build"/tally-*.tar.gz | cut -d / -f 2- | sort >archived
git -C "$source" ls-files | sort | comm -23 - archived | (! grep .)

echo "== building a clone with clang"
git clone --quiet "file://$source" clone
CC=clang make -s -C clone install PREFIX="$scratch/prefix" \
    CMAKE_FLAGS="${CMAKE_FLAGS:-} -DCMAKE_BUILD_TYPE=Release" >/dev/null
if [ "$(uname -m)" = x86_64 ]; then
    echo "== compiling the counting core for 32-bit x86"
    # Debian keeps the kernel's headers for both widths in the 64-bit folder.
    cmake -S clone -B clone/build-32 -G Ninja --log-level=WARNING -DTALLY_WERROR=ON \
        -DCMAKE_BUILD_TYPE=None -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=i686 \
        -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
        -DCMAKE_C_FLAGS="-m32 -Wno-psabi -idirafter /usr/include/x86_64-linux-gnu" >/dev/null
    cmake --build clone/build-32 --target tally_core | (! grep -v '^\[')
fi
rm -rf clone
use_installation "$scratch/prefix"
echo "All installations work."
