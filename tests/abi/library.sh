# shellcheck shell=bash
# For the checks, whose first argument is a library: its name, and how its exports start.
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# shellcheck disable=SC2034 # The checks use them.
case ${1##*/} in
  libtreadle.*) name=libtreadle prefixes=treadle_ ;;
  libgomp_treadle.*) name=libtreadle_omp prefixes='GOMP_|omp_|ompc_|__kmpc_|kmp_|kmpc_|__gmon_start__$|treadle_internal_' ;;
  libtreadle_pthreadpool.*) name=libtreadle_pthreadpool prefixes=pthreadpool_ ;;
  libtreadle_tvm.*) name=libtreadle_tvm prefixes=TVMBackendParallel ;;
  libtreadle_openblas.*) name=libtreadle_openblas prefixes='treadle_openblas_|__gmon_start__$' ;;
  libtreadle_opencv.*) name=libtreadle_opencv prefixes=opencv_core_parallel_plugin_ ;;
  *) die "$1 is none of Treadle's libraries" ;;
esac
