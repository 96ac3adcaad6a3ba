# shellcheck shell=bash
# What the scripts share. Source it from a script one folder below the root.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
JOBS=$(getconf _NPROCESSORS_ONLN)
passed=0 failed=0 skipped=0

fail() {
  echo "$1" >&2
  exit 1
}

# build DIR [meson options]: configures once, and builds.
build() {
  local dir=$1
  shift
  [ -f "$dir/build.ninja" ] || meson setup "$dir" "$ROOT" "$@"
  ninja -C "$dir" -j "$JOBS"
}

# build_with_sanitizers: ASan, UBSan and the fuzzers, in build-asan.
build_with_sanitizers() {
  # The fuzzer's tracing of comparisons would double the time of every other test.
  local fuzzing='-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth'
  CC=clang CXX=clang++ build build-asan -Db_sanitize=address,undefined -Db_lundef=false \
    --default-library=static -Dwerror=true -Dtests=enabled -Dfuzz=true \
    "-Dcpp_args=-fno-sanitize-recover=all $fuzzing"
}

# check DIR [meson test options]
check() {
  local dir=$1
  shift
  meson test -C "$dir" --print-errorlogs "$@"
}

# step NAME COMMAND...: runs the command, with its output shown only if it fails. A step counts
# once, or by the tests that Meson ran in it. Status 77 means skipped.
step() {
  local name=$1 log status start=$SECONDS
  shift
  log=$(mktemp)
  echo "== $name"
  # Outside any condition, so that `set -e` holds inside the step.
  set +e
  (
    set -e
    "$@"
  ) >"$log" 2>&1
  status=$?
  set -e
  total() { awk -v label="$1" '$1 == label { sum += $2 } END { print sum + 0 }' "$log"; }
  passed=$((passed + $(total Ok:)))
  skipped=$((skipped + $(total Skipped:)))
  if [ "$status" -eq 77 ]; then
    skipped=$((skipped + 1))
    echo "   skipped: $(tail -n 1 "$log")"
  elif [ "$status" -ne 0 ]; then
    failed=$((failed + 1))
    tail -n 150 "$log"
    echo "   FAILED: $name"
  else
    [ "$(total Ok:)" -gt 0 ] || passed=$((passed + 1))
    grep ' SKIP ' "$log" || true
    echo "   ok, $((SECONDS - start)) s"
  fi
  rm -f "$log"
}

finish() {
  echo "$passed passed, $failed failed$([ "$skipped" -eq 0 ] || echo ", $skipped skipped")"
  [ "$failed" -eq 0 ]
}

# conda_tools NAME PACKAGE...: installs from conda-forge into .tools/NAME. Status 77 if it cannot.
conda_tools() {
  local prefix=$ROOT/.tools/$1 installer
  shift
  [ ! -f "$prefix/complete" ] || return 0
  if ! installer=$(command -v micromamba || command -v conda); then
    echo "micromamba or conda is needed for: $*"
    return 77
  fi
  rm -rf "$prefix"
  "$installer" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" &&
    touch "$prefix/complete"
}
