#!/usr/bin/env bash
# Usage: link-openmp.sh TREADLE_OMP LINK_COMMAND...
# ReplaceOpenMP.cmake's linker launcher. Only the link shows which runtimes a program's prebuilt libraries
# bring, so this puts Treadle's in their place there, and says what came of it.
set -euo pipefail

treadle=$1
shift
stock='^(-l:|.*/)?lib[gi]?omp5?([.-][^/]*)?\.(a|so[.0-9]*)$'
# Stripping leaves these in a copy of libgomp, and of LLVM's or Intel's runtime.
has_runtime_inside() { grep -qaF -e 'libgomp: ' -e KMP_FORKJOIN_BARRIER -- "$1"; }

command=() ahead=() replaced=() output='' previous=''
for word; do
  if [[ $previous == -o ]]; then
    output=$word
  elif [[ $word =~ $stock ]]; then
    replaced+=("$word")
    word=$treadle
  fi
  command+=("$word")
  [[ $word != -o ]] || ahead+=("-Wl,--push-state,--no-as-needed" "$treadle" "-Wl,--pop-state")
  ahead+=("$word")
  previous=$word
done
"${command[@]}"
[[ -f $output ]] || exit 0

warn() { echo "warning: Treadle: $output $*" >&2; }

if [[ $(LC_ALL=C readelf --dynamic "$output") != *NEEDED* ]]; then
  ! has_runtime_inside "$output" || warn "is linked statically, and so keeps its own OpenMP runtime"
  exit 0
fi

# A cross-compiled program lists nothing here.
uses_treadle=false needs_treadle_ahead=false
while IFS= read -r library; do
  if [[ ${library##*/} == lib*treadle* ]]; then
    [[ ${library##*/} != *omp* ]] || uses_treadle=true
  elif [[ $library =~ $stock ]]; then
    replaced+=("$library") needs_treadle_ahead=true
  elif has_runtime_inside "$library"; then
    warn "will have a second OpenMP runtime, which is built into $library. Rebuild that with a shared one."
  fi
done < <(ldd "$output" 2>/dev/null | sed -nE 's/^[^/]*=> (.*) \(0x[0-9a-f]*\)$/\1/p')
if has_runtime_inside "$output"; then
  replaced+=("the runtime in a static library") needs_treadle_ahead=true
fi

if $needs_treadle_ahead; then
  "${ahead[@]}"
  if has_runtime_inside "$output"; then
    rm -- "$output"
    echo "error: Treadle: $output would have two OpenMP runtimes, as a static library that holds one" \
      "is linked whole. Link that library without its runtime." >&2
    exit 1
  fi
fi
if $uses_treadle || $needs_treadle_ahead; then
  printf -v others '%s, ' "${replaced[@]:-"the compiler's runtime"}"
  echo "Treadle: $output runs OpenMP on Treadle, in place of ${others%, }"
fi
