#!/usr/bin/env bats
# scripts/demo builds without the tests' packages, and scripts/test then uses the same directory.

# bats test_tags=slow
@test "build: finds a package that was installed after the first build" {
    local build=$BATS_TEST_DIRNAME/../../scripts/build
    export SHEALTH_BUILD=$BATS_TEST_TMPDIR/build PKG_CONFIG=$BATS_TEST_TMPDIR/pkg-config CMAKE=false
    printf '#!/bin/bash\n[[ $* != *cmocka* ]] && exec pkg-config "$@"\n' >"$PKG_CONFIG"
    chmod +x "$PKG_CONFIG"
    "$build" -Dbuildtype=plain
    [[ ! -e $SHEALTH_BUILD/tests/unit ]]

    ln -sf "$(command -v pkg-config)" "$PKG_CONFIG"
    "$build"
    [[ -x $SHEALTH_BUILD/tests/unit/test_simulation ]]
}
