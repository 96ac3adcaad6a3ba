# shellcheck shell=bash
# What the tests of consumers share. It enters a new folder, `work`, which goes away at the end.
# shellcheck source=scripts/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034 # for the scripts that source this
here=$ROOT/tests/consumers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

# expect FILE PATTERN
expect() { grep -qE -- "$2" "$1" || fail "$1 lacks: $2"; }

# commit_all REPOSITORY
commit_all() {
  git -C "$1" add --all
  git -C "$1" -c user.name=test -c user.email=test@example.invalid commit --quiet -m test
}

# is_public_only LIBRARY
is_public_only() {
  ! nm -DC --defined-only "$1" | cut -d' ' -f3- | grep -vP '^turnpike(_|::(?!detail))' ||
    fail "the symbols above are exported, but not public"
}
