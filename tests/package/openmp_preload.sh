#!/usr/bin/env bash
# LD_PRELOAD puts Treadle under a program that was built for its compiler's own runtime.
source "$(dirname "$0")/support.sh"

[[ $(readlink -f "$LIBRARY_DIR/libtreadle_omp.so") == */libgomp_treadle.so."$VERSION" ]] ||
  die "threadpoolctl would not know the real file by its name"

# LD_PRELOAD splits at spaces, and the prefix has one.
preload=(env "LD_LIBRARY_PATH=$LIBRARY_DIR${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  LD_PRELOAD=libtreadle_omp.so)
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
ln -s "$LIBRARY_DIR" "$links/lib"

for compiler in "$GCC" "$CLANG"; do
  "$compiler" -fopenmp "$openmp_app"/{main,region}.c -ldl -o "$work/app"
  expect_teams 0 "$work/app"
  expect_teams 1 "${preload[@]}" "$work/app"
  # By its path alone, it finds the core beside itself.
  expect_teams 1 env "LD_PRELOAD=$links/lib/libtreadle_omp.so" "$work/app"
  # The stock libgomp still loads, and with this it pins the main thread to one CPU.
  bound=$(OMP_PROC_BIND=true "${preload[@]}" "$work/app")
  unbound=$("${preload[@]}" "$work/app")
  [[ $bound == "$unbound" ]] || die "OMP_PROC_BIND changes the default thread count"
done
