# shellcheck shell=bash disable=SC2154 # common.sh sets `root` and `build`.
# Prepares the simulator. Source it after scripts/common.sh and scripts/environments.sh.

can_simulate() { [[ $HOSTTYPE == x86_64 ]]; }

# Prints the folder with the emulator's `include` and `lib`, which come in its Python package.
unicorn_folder() {
  local packages
  packages=$(environment "$root/benches/environments/unicorn.pip")
  realpath -e "$packages"/lib/python*/site-packages/unicorn
}

# configure_manycore BINARY [PREFIX]: without a prefix, it installs Treadle first.
configure_manycore() {
  local prefix=${2:-$build/prefix} unicorn
  need g++ cmake make libtbb-dev python3 python3-venv
  need_openmp_compilers
  if [[ -z ${2-} ]]; then
    need_rust
    install_treadle "$prefix"
  fi
  unicorn=$(unicorn_folder)
  cmake -S "$root/benches/manycore" -B "$1" --log-level=WARNING -DUNICORN="$unicorn" \
    -UTreadle_DIR -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
}
