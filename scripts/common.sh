# shellcheck shell=bash
# What the scripts share. Source it; it keeps the working directory, and reports on standard error.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
tools=$build/tools # Debian packages unpacked for a user who may not install them.

export CARGO_INCREMENTAL=${CARGO_INCREMENTAL:-0} # It slows a first build, which most here are.

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the project's files, relative to its root and ended by NULs. Needs no git checkout.
source_files() {
  find "$root" -mindepth 1 \( -name .git -o -type d \( -name build -o -name __pycache__ \
    -o -exec test -e {}/CMakeCache.txt -o -e {}/CACHEDIR.TAG -o -e {}/pyvenv.cfg \; \) \) \
    -prune -o -type f -printf '%P\0'
}

# --- Getting what is missing ---

have_command() { command -v "$1" >/dev/null; }

have_header() { "$1" -E -x c++ -include "$2" /dev/null &>/dev/null; }

# Whether what a Debian package provides is here, however it was installed.
have_package() {
  case $1 in
    g++) have_command "${CXX:-c++}" ;;
    g++-aarch64-linux-gnu) have_command aarch64-linux-gnu-g++ ;;
    qemu-user) have_command qemu-aarch64 ;;
    libclang-rt-*dev)
      local version=${1#libclang-rt}
      have_header "clang${version%-dev}" sanitizer/tsan_interface.h
      ;;
    python3-venv) python3 -c 'import ensurepip' &>/dev/null ;;
    libtbb-dev) have_header "${CXX:-c++}" oneapi/tbb/version.h ;;
    libpthreadpool-dev) have_header "${CXX:-c++}" pthreadpool.h ;;
    libxnnpack-dev) have_header "${CXX:-c++}" xnnpack.h ;;
    libeigen3-dev) have_header "${CXX:-c++}" eigen3/Eigen/src/Core/util/Macros.h ;;
    libomp-*dev)
      local version=${1#libomp}
      have_header "clang${version%-dev}" omp.h
      ;;
    *) have_command "$1" ;;
  esac
}

use_unpacked_tools() {
  [[ -d $tools/usr ]] || return 0
  local usr=$tools/usr lib=lib/$HOSTTYPE-linux-gnu
  export PATH=$usr/bin:$PATH
  export LD_LIBRARY_PATH=$usr/$lib:$tools/$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export CPLUS_INCLUDE_PATH=$usr/include${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}
  export CMAKE_PREFIX_PATH=$usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export MAKE=make # Or it calls itself by its full path, unquoted.
  if [[ -x $usr/bin/git ]]; then
    export GIT_EXEC_PATH=$usr/lib/git-core GIT_TEMPLATE_DIR=$usr/share/git-core/templates
  fi
}

as_root=()
apt_options=() # Set only for a user without root, to give apt folders that it can write.
apt_ready=false

# Finds a way to run apt, and updates its lists, once.
prepare_apt() {
  $apt_ready && return
  if ((EUID != 0)); then
    local sudo=(sudo)
    [[ -t 0 ]] || sudo+=(--non-interactive) # A stage would stop at the prompt, unseen.
    if have_command sudo && "${sudo[@]}" true; then
      as_root=("${sudo[@]}")
    else
      say "Without root or sudo, packages are unpacked into $tools instead."
      mkdir -p "$tools"/apt/{lists,archives}/partial
      apt_options=(-o "Dir::State::Lists=$tools/apt/lists" -o "Dir::Cache=$tools/apt"
        -o Debug::NoLocking=true)
    fi
  fi
  # One unreachable source need not stop us: installing fails if it mattered.
  apt_get update || true
  apt_ready=true
}

# Scripts that run side by side take turns: apt would fail on its own locks.
apt_get() {
  flock --close "$root/scripts/common.sh" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=120 "${apt_options[@]}" "$@" >&2
}

apt_offers() { apt-cache "${apt_options[@]}" show "$1" 2>/dev/null | grep '^Filename:' >/dev/null; }

get_packages() {
  prepare_apt
  if ((${#apt_options[@]} == 0)); then
    apt_get install --no-install-recommends --no-remove "$@"
    return
  fi
  apt_get install --no-install-recommends --download-only "$@" || return
  local archive
  for archive in "$tools"/apt/archives/*.deb; do
    dpkg-deb --extract "$archive" "$tools" && rm "$archive" || return
  done
  use_unpacked_tools
}

# need PACKAGE...: names those that are missing, then gets them.
need() {
  local package missing=()
  for package; do
    have_package "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  have_command apt-get || die "install these (Debian's names) and run this again: ${missing[*]}"
  say "Missing: ${missing[*]}. Getting that with apt-get."
  get_packages "${missing[@]}" ||
    die "that failed. As root, run: apt-get update && apt-get install ${missing[*]}"
}

# choose_llvm TOOL: sets `llvm` to the suffix of LLVM's packages and commands. Versions disagree on
# format, findings and the OpenMP that they accept, so it takes 16 wherever that can be had.
# shellcheck disable=SC2034 # The scripts use it.
choose_llvm() {
  llvm=-16
  have_command "$1-16" && return
  if ! have_command "$1" && have_command apt-get; then
    say "Missing: $1. Asking apt which versions it has."
    prepare_apt
  fi
  apt_offers "$1-16" || llvm=
}

# Both compilers, as each calls an OpenMP runtime in its own way.
need_openmp_compilers() {
  choose_llvm clang
  need gcc "clang$llvm" "libomp$llvm-dev"
}

need_rust() {
  have_command cargo || PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
  have_command cargo || die "cargo is missing. Install Rust: https://rustup.rs"
}

# Clang's own libFuzzer, or else the crate would compile one.
need_libfuzzer() {
  choose_llvm clang
  need g++ "clang$llvm" "libclang-rt$llvm-dev"
  CUSTOM_LIBFUZZER_PATH=$("clang$llvm" --rtlib=compiler-rt -print-libgcc-file-name)
  export CUSTOM_LIBFUZZER_PATH=${CUSTOM_LIBFUZZER_PATH/libclang_rt.builtins/libclang_rt.fuzzer}
}

need_test_tools() {
  need_rust
  need g++ cmake make pkg-config git libtbb-dev libpthreadpool-dev libxnnpack-dev libeigen3-dev \
    python3 python3-venv
  need_openmp_compilers
  need "libclang-rt$llvm-dev"
}

# --- Building ---

# cmake_build SOURCE BINARY [OPTION...]
cmake_build() {
  cmake -S "$1" -B "$2" --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${@:3}" >&2
  cmake --build "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# install_treadle PREFIX: replaces PREFIX, so that nothing of an earlier install is left.
install_treadle() {
  say "Building Treadle and installing it in $1"
  cmake_build "$root" "$build/treadle"
  rm -rf "$1"
  cmake --install "$build/treadle" --prefix "$1" >/dev/null
}

# build_project FOLDER BINARY PREFIX [OPTION...]: builds a project against the package in PREFIX.
build_project() {
  say "Building $1"
  cmake_build "$root/$1" "$2" -DCMAKE_PREFIX_PATH="$3" "${@:4}"
}

# Prints the path of a core in which TREADLE_WITHOUT leaves out one rule of src/rules.rs.
build_ablation_core() {
  cargo build --quiet --locked --release --manifest-path "$root/Cargo.toml" --package treadle-library \
    --no-default-features --features treadle-core/ablation --target-dir "$build/ablation"
  echo "$build/ablation/release/libtreadle.so"
}

# Runs cargo with loom's primitives swapped in. Changed flags rebuild everything, hence a target
# folder of its own; LTO would take longer than it saves, as would optimising crates that no model runs.
loom_cargo() {
  local crate options=()
  for crate in cpp_demangle object proptest regex-{automata,syntax} rustix serde_{core,json} \
    tracing-subscriber; do
    options+=(--config "profile.release.package.$crate.opt-level=0")
  done
  RUSTFLAGS="--cfg loom" CARGO_TARGET_DIR=$build/loom CARGO_PROFILE_RELEASE_LTO=off \
    CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 cargo "$1" "${options[@]}" "${@:2}"
}

# shellcheck disable=SC2034 # The scripts use it.
loom_models=(test --locked --release --package treadle-core --package treadle-openmp --lib)

use_unpacked_tools
