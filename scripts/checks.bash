# What the check-* scripts share. They install nothing: each says what is missing, and stops.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# need WHAT HOW COMMAND...: stops, saying how to get WHAT, unless COMMAND succeeds.
need() {
    if ! "${@:3}" >/dev/null 2>&1; then
        printf 'error: %s needs %s.\n  %s\n' "$(basename "$0")" "$1" "$2" >&2
        exit 2
    fi
}

need_rust_src() {
    need "the standard library's source" \
        "rustup component add rust-src" \
        test -d "$(rustc --print sysroot)/lib/rustlib/src/rust/library"
}

# Tests that step through instructions, which no sanitizer or emulator allows.
skips=(--skip a_stopped_thread)

# need_qemu ARCH GNU_TRIPLE DEBIAN_ARCH RUST_TARGET: links for that target, and runs it under qemu.
need_qemu() {
    local how="apt-get install qemu-user gcc-$2 libc6-dev-$3-cross" key=${4^^}
    need "qemu-$1" "$how" command -v "qemu-$1"
    need "$2-gcc" "$how" command -v "$2-gcc"
    need "a C library for $2" "$how" test -f "/usr/$2/lib/libc.so"
    # qemu ignores a limit on address space, and its own work counts as a test's CPU time.
    skips+=(--skip a_refused_thread --skip beside_a_busy_thread)
    # Some tests start their own executable again, and use the same runner for it.
    export LATCHLESS_TEST_RUNNER="qemu-$1 -L /usr/$2"
    export "CARGO_TARGET_${key//-/_}_LINKER=$2-gcc"
    export "CARGO_TARGET_${key//-/_}_RUNNER=$LATCHLESS_TEST_RUNNER"
}

# Each check has its own flags, and so its own directory to build in.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/${0##*/}
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=line-tables-only RUST_BACKTRACE=0
export RUSTFLAGS="--cfg no_benches"

# crossbeam-epoch allocates far more often under a sanitizer, so the counts in `memory` do not hold.
left_out="freeze layering compile_fail"
[[ $0 != *san ]] || left_out+=" memory"

# The test targets named on the command line (`lib` is the unit tests), or else all that run the
# library's code. Single-stepping works under no sanitizer or emulator, which rules out `freeze`.
if [[ ${1-} == -* ]]; then
    sed -n '2,/^[^#]/s/^# \?//p' "scripts/$(basename "$0")"
    echo "usage: scripts/$(basename "$0") [TEST_TARGET...]"
    exit 0
fi
names=("$@")
if [[ $# -eq 0 ]]; then
    names=(lib)
    for source in tests/*.rs tests/*/main.rs; do
        name=$(basename "${source%/main.rs}" .rs)
        [[ " $left_out " == *" $name "* ]] || names+=("$name")
    done
fi
targets=()
for name in "${names[@]}"; do
    if [[ $name == lib ]]; then targets+=(--lib); else targets+=(--test "$name"); fi
done

# run_tests CARGO_OPTION... -- TEST_OPTION...
run_tests() {
    cargo test --quiet --locked --no-fail-fast --all-features "${targets[@]}" "$@" "${skips[@]}"
}
