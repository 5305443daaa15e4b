#!/usr/bin/env bats
# shealth diff --csv, which needs no daemon.

load node

# Eight nodes with two devices each, on which n7's second is slow.
table() {
    echo node,name,value
    for n in {1..8}; do
        echo "n$n,gflops:0,$((1000 + n)).5"
        echo "n$n,gflops:1,$((n == 7 ? 812 : 1010 + n)).5"
    done
}

# odd [OPTION...]: judges standard input.
odd() {
    shealth diff --json "$@" --csv - | jq -c '[.odd[] | [.node, .name, .value, .usual + 0]]'
}

refused() {
    run -3 shealth diff --csv -
    [[ $output == *"$1"* ]] || { echo "$output" && false; }
}

@test "diff: the odd one out in a table, beside the usual value" {
    table >results.csv
    run -1 shealth diff --csv results.csv
    [[ ${lines[1]} =~ ^n7\ +gflops:1\ +812.5\ +1004\ +19.1%\ +8$ && ${#lines[@]} == 2 ]]
    run -1 shealth diff --hostlist --csv results.csv
    [[ $output == n7 ]]
    run -0 shealth diff --csv results.csv --tolerance 20%
    [[ $output == 'No node differs from its peers (8 compared).' ]]
    [[ $(table | odd --lower) == '[]' ]]
    [[ $(table | sed s/812/1812/ | odd --lower) == '[["n7","gflops",1812.5,1015]]' ]]
    run -0 shealth diff --csv - < <(table | grep -v '^n[1-4]')
    [[ $output == *'(0 compared)'*'fewer than 5 peers: gflops' ]]
    run -3 shealth diff --csv results.csv --tolerance 0.05
    run -3 shealth diff --lower
}

@test "diff: a table gives the same result however a spreadsheet saves it" {
    local edit
    # shellcheck disable=SC2016 # sed's own
    for edit in 's/$/\r/; 1s/^/\xef\xbb\xbf/' 's/,/;/g; s/\./,/' 's/,/\t/g' 's/[^,]*/"&"/g' 's/,/ , /g' \
        '1s/.*/sep=,\nResults, March\n,,\nNode,NAME,Value/' 's/\(.*\),\(.*\),\(.*\)/\3,"a,\n""b""",\2,\1/' \
        's/,1\(0...5\)/,"1,\1"/' 's/,/;/g; s/\./,/; s/;10/;1.0/' 's/,10/,1\xc2\xa00/' 's/$/,,/; 5s/$/\n,,,,/' \
        '$s/$/\nn9,gflops:0,\nn9,gflops:1,#N\/A\nnode,name,value/'; do
        echo "$edit"
        [[ $(table | sed "$edit" | odd) == '[["n7","gflops",812.5,1004]]' ]]
    done
    [[ $(table | tr '\n' '\r' | head -c -1 | odd) == '[["n7","gflops",812.5,1004]]' ]]
}

@test "diff: a table that could be misread is refused, with the line and the cause" {
    table | sed 1d | refused 'no header with the columns node,name,value'
    table | sed '3s/\./,/' | refused ':3: 4 cells, but the header has 3'
    table | sed '3s/$/ GB/' | refused ":3: '1011.5 GB' is not a number"
    table | sed '3s/n1/"n1/' | refused ':3: a quote is not closed'
    table | sed '3s/n1//' | refused ':3: a value with no node'
    table | sed '1s/$/,Value/' | refused ':1: two columns are named value'
    table | sed 's/,/;/g; s/\.5//; s/;10/;1,0/' | refused ":2: '1,001' may be a fraction or thousands"
    table | iconv -t UTF-16 | refused 'not UTF-8'
    echo node,name,value | refused 'has no values'
    truncate -s 257M large.csv
    run -3 shealth diff --csv large.csv
    [[ $output == *'limit of 256 MiB' ]]
}
