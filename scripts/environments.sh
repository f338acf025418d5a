# shellcheck shell=bash
# Other people's packages, installed outside the checkout so that every clone shares them. Source it
# after common.sh. A list's extension says where its packages come from: .pip, .conda or .apt.

environments=${XDG_CACHE_HOME:-$HOME/.cache}/treadle/environments

# Prints what this machine lacks to install LIST, if anything.
environment_obstacle() {
  case $1 in
    *.pip)
      python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        echo "it needs Python 3.11 or later as python3"
      ;;
    *.conda)
      have_command micromamba ||
        echo "it comes from conda-forge, and micromamba is not in PATH (https://mamba.readthedocs.io)"
      ;;
    *.apt) have_command apt-get || echo "it is a Debian package, and this system has no apt-get" ;;
  esac
}

# install_KIND LIST FOLDER
install_pip() {
  python3 -m venv "$2"
  "$2/bin/python" -m pip install --quiet --only-binary :all: --no-compile --requirement "$1"
}

install_conda() {
  micromamba create --quiet --yes --prefix "$2" --override-channels --channel conda-forge --file "$1"
}

# Unpacked, not installed: installing a BLAS would make it the system's default.
install_apt() {
  local names archive
  mapfile -t names <"$1"
  mkdir "$2"
  prepare_apt
  # shellcheck disable=SC2154 # common.sh sets the options.
  env -C "$2" apt-get -qq "${apt_options[@]}" -o "APT::Sandbox::User=$(id -un)" download "${names[@]}"
  for archive in "$2"/*.deb; do
    dpkg-deb --extract "$archive" "$2"
    rm "$archive"
  done
}

# environment LIST: prints the folder that holds those packages, after installing them if need be.
environment() (
  local obstacle key folder
  obstacle=$(environment_obstacle "$1")
  [[ -z $obstacle ]] || die "cannot install ${1##*/}: $obstacle"
  # A virtual environment works only with the interpreter that made it.
  key=$(cat "$1" && if [[ $1 == *.pip ]]; then python3 -c 'import sys; print(sys.base_prefix, sys.version)'; fi)
  folder=$environments/${1##*/}-$(sha256sum <<<"$key" | cut -c 1-12)

  mkdir -p "$environments"
  exec {lock}>"$folder.lock"
  flock "$lock"
  if [[ ! -e $folder/.complete ]]; then
    say "Installing ${1#"$root"/} in $folder"
    rm -rf "$folder"
    "install_${1##*.}" "$1" "$folder" >&2
    touch "$folder/.complete"
  fi
  echo "$folder"
)

# Lets CMake find Taskflow, a peer in the benchmarks, if it can be had.
use_taskflow() {
  local list=$root/benches/environments/taskflow.conda obstacle
  obstacle=$(environment_obstacle "$list")
  if [[ -z $obstacle ]]; then
    Taskflow_ROOT=$(environment "$list")
    export Taskflow_ROOT
  else
    say "Leaving Taskflow out: $obstacle"
  fi
}
