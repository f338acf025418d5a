#!/usr/bin/env bash
# One option makes an untouched project's find_package(OpenMP) give Treadle, until it is taken out.
source "$(dirname "$0")/support.sh"

replace=-DCMAKE_PROJECT_INCLUDE=$LIBRARY_DIR/cmake/Treadle/ReplaceOpenMP.cmake

for compiler in "$GCC" "$CLANG"; do
  folder=$work/${compiler##*/}
  expect_output "by_flags runs OpenMP on Treadle, in place of the compiler's runtime" \
    cmake_build "$openmp_app/untouched" "$folder" -DCMAKE_C_COMPILER="$compiler" "$replace"
  for program in by_target by_flags; do
    expect_teams 1 "$folder/$program"
    expect_no_other_runtime "$folder/$program"
  done
done

# In a folder that was configured with it from the start, and then in one that was not.
folder=$work/${GCC##*/}
cmake_build "$openmp_app/untouched" "$folder" -UCMAKE_PROJECT_INCLUDE
expect_teams 0 "$folder/by_target"
expect_teams 0 "$folder/by_flags"
cmake_build "$openmp_app/untouched" "$folder" "$replace"
expect_teams 1 "$folder/by_target"

# Prebuilt libraries, which bring the stock runtime in each way.
cd "$work"
shared=$("$GCC" -print-file-name=libgomp.so) static=$("$GCC" -print-file-name=libgomp.a)
"$GCC" -fopenmp -fPIC -c "$openmp_app/region.c"
"$GCC" -fopenmp -shared region.o -o libregion.so
ar rc libregion.a region.o
cp "$static" libbundle.a
ar rs libbundle.a region.o
printf 'const char message[] = "\\nlibgomp: ";' | "$GCC" -shared -fPIC region.o -x c - -o libinside.so

link_with() { cmake_build "$openmp_app/with_prebuilt" prebuilt "$replace" -DPREBUILT="$1"; }

for runtime in "$shared" "$static"; do
  expect_output "in place of /" link_with "$work/libregion.a;$runtime"
  expect_teams 1 prebuilt/app
  expect_no_other_runtime prebuilt/app
done
expect_output "in place of the runtime in a static library" link_with "$work/libbundle.a"
expect_teams 1 prebuilt/app
expect_output "libgomp.so.1" link_with "$work/libregion.so"
expect_teams 1 prebuilt/app

expect_output "second OpenMP runtime, which is built into $work/libinside.so" \
  link_with "$work/libinside.so;gomp"
expect_output "is linked statically" link_with "-static;$work/libbundle.a"
expect_refusal "would have two OpenMP runtimes" \
  link_with "-Wl,--whole-archive;$work/libbundle.a;-Wl,--no-whole-archive"
