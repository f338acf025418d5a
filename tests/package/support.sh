# shellcheck shell=bash
# Shared by the package tests. CMakeLists.txt sets LIBRARY_DIR (the installed package's), VERSION,
# CARGO_TARGET, CC, CXX, GCC and CLANG, and starts each test in the build tree.
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034 # The tests use them.
consumer=$root/tests/package/consumer openmp_app=$root/tests/package/openmp_app
work="$PWD/$(basename "$0" .sh) work"
rm -rf "$work"
mkdir "$work"

# expect_backend NAME PROGRAM: the consumer runs, with this version of Treadle and that backend.
expect_backend() {
  local output
  output=$("$2" "${VERSION:?}")
  grep -Eiq "backend\W+$1" <<<"$output" || die "expected the backend $1 in: $output"
}

# expect_teams COUNT COMMAND...: openmp_app's region has all its members, and Treadle started COUNT teams.
expect_teams() {
  local output
  output=$(OMP_NUM_THREADS=3 "${@:2}")
  [[ $output == "3 members, $1 teams on Treadle" ]] || die "${*:2} printed: $output"
}

expect_no_other_runtime() {
  if ldd "$1" | grep -E '^\s*lib[gi]?omp'; then
    die "$1 loads another OpenMP runtime"
  fi
}

# expect_output TEXT COMMAND...: the command succeeds, and says TEXT.
expect_output() {
  local output
  output=$("${@:2}" 2>&1) || die "this failed: ${*:2}: $output"
  # CMake wraps its messages.
  [[ $(tr -s ' \n' ' ' <<<"$output") == *"$1"* ]] || die "expected '$1' in: $output"
}

# expect_refusal TEXT COMMAND...: the command fails, and says TEXT.
expect_refusal() { expect_output "$1" fails "${@:2}"; }

fails() { ! "$@"; }
