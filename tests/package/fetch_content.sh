#!/usr/bin/env bash
# FetchContent builds what is linked, from a git URL, and leaves the sources as they were. Both this and
# a new default backend recompile the library, so one build tests the two.
source "$(dirname "$0")/support.sh"

# Neither the user's git settings nor a repository that a hook names may apply.
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

repository=$work/repository
git init --quiet --initial-branch=main "$repository"
source_files | tar -C "$root" --null --files-from=- -c | tar -C "$repository" -x
git -C "$repository" add --all
git -C "$repository" -c user.name=test -c user.email=test@example.invalid commit --quiet -m Treadle

# Optimising it would take most of the time. A copy of cargo's folder leaves the optimised build fresh.
cp -a "$CARGO_TARGET" "$work/cargo"
mkdir "$work/.cargo"
printf '[profile.release.package.%s]\nopt-level = 0\n' treadle-{core,library} >"$work/.cargo/config.toml"

cmake_build "$consumer" "$work/build" -DFROM_GIT="file://$repository" \
  -DTREADLE_CARGO_TARGET_DIR="$work/cargo" -DTREADLE_DEFAULT_BACKEND=SERIAL
cmake --install "$work/build" --prefix "$work/prefix"
for folder in "$work"/{build/_deps/treadle-build,prefix}; do
  built=$(find "$folder" -type f \( -name '*.so*' -o -name treadle \) -printf '%f')
  [[ $built == "libtreadle.so.$VERSION" ]] || die "only the core is linked, but $folder has: $built"
done
expect_backend SERIAL "$work/build/consumer"
TREADLE_THREADING=NATIVE expect_backend NATIVE "$work/build/consumer"

changes=$(git -C "$work/build/_deps/treadle-src" status --porcelain --ignored)
[[ -z $changes ]] || die "the build wrote to the source tree: $changes"
