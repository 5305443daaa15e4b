#!/usr/bin/env bats
# What each folder may touch, as far as the build does not already refuse it.

setup() {
    CHECKOUT=$(realpath "$BATS_TEST_DIRNAME/../..")
    BUILD=$(realpath "${SHEALTH_BUILD:-$CHECKOUT/build}")
    cd "$BATS_TEST_TMPDIR" || return
}

# symbols OPTION FILE...
symbols() { nm --portability --extern-only "$@" | awk 'NF > 1 { print $1 }' | sort -u; }

# outside_calls LIBRARY: prints what it calls that may reach a file, a socket, a process or a clock.
# What is not known to be harmless counts.
outside_calls() {
    local library=$BUILD/lib$1.a
    # Our modules that only compute, and single functions of the others.
    symbols --defined-only "$BUILD"/libcommon.a.p/common_{base,by_name,err,hostlist,perfdata,result,text,units}.c.o \
        "$BUILD"/libcommon_slurm.a.p/common_slurm_{hardware,job,state,table}.c.o \
        "$BUILD"/libcommon_config.a.p/common_config_{check,keys,types}.c.o "$library" >harmless
    local ours='json_(array|delete|integer|null|object|pack|real|string)[a-z_]*|check_jobs|config_(budget|has_own_budget|number|partition_mode|text)|setup_(check_of|is_off_everywhere)|slurm_conf_hides|net_(is_loopback|text)|slurm_(conf|record)_(get|number)|shealth__.*|protobuf_c_.*'
    local libc='localtime_r|mktime|str.*|mem.*|v?(as|sn)printf|free|(c|m|re)alloc(array)?|qsort(_r)?|bsearch|t(search|find|delete|destroy|walk)'
    local numbers='to(low|upp)er|ctype_.*|(f|l|ll|imax)?abs|ceil|floor|l{0,2}round|sqrt|fm(in|ax)'
    local compiler='(asan|ubsan|sanitizer|gcov)_.*|stack_chk_fail|assert_fail|GLOBAL_OFFSET_TABLE_'
    symbols --undefined-only "$library" | comm -23 - harmless |
        { grep -vxE "_*(isoc[0-9]+_)?($ours|$libc|$numbers|$compiler)(_chk)?" || true; }
}

@test "layout: aggregator/core does no I/O, and reads no clock" {
    diff /dev/null <(outside_calls aggregator_core)
    # The same search does find them elsewhere.
    outside_calls aggregator_store >found
    grep -qx clock_steady found
    grep -qx flock found
    grep -q '^log_' found
}

@test "layout: no query depends on the order of a table's columns" {
    grep -q SELECT "$CHECKOUT"/aggregator/store/*.c
    diff /dev/null <(grep -inE '(SELECT|DISTINCT|,) ([a-z]+\.)?\*(,| FROM)|INTO [a-z_]+ (VALUES|SELECT)' \
        "$CHECKOUT"/aggregator/store/*.c)
}

@test "layout: the HTTP server builds with a libmicrohttpd that has no MHD_Result, as EL8's" {
    sed -E '/^enum MHD_Result$/,/^}/c #define MHD_NO 0\n#define MHD_YES 1
        s/enum MHD_Result/int/; s/^(#define MHD_VERSION) .*/\1 0x00095900/' \
        "$(pkg-config --variable=includedir libmicrohttpd)/microhttpd.h" >microhttpd.h
    grep -q 0x00095900 microhttpd.h
    cc -std=gnu11 -fsyntax-only -Werror -D_GNU_SOURCE -DVERSION='"0"' -I. -I"$CHECKOUT" -I"$BUILD" -I"$BUILD/proto" \
        "$CHECKOUT"/aggregator/outputs/*.c
}
