# For the scripts that write a table of docs/benchmarks.md, as `page.rs` does for the benchmarks.

# Puts the Markdown $2 between the markers of the table called $1.
publish_table() {
    local file=docs/benchmarks.md start="<!-- table: $1 -->" end='<!-- end -->' page rest
    page=$(<"$file")
    rest=${page#*"$start"}
    # With another marker on the way, a missing end would cost the text up to the end of the next table.
    if [[ $page != *"$start"*"$end"* || ${rest%%"$end"*} == *'<!--'* ]]; then
        echo "error: $file needs '$start', and then '$end'" >&2
        return 1
    fi
    printf '%s\n\n%s\n\n%s\n' "${page%%"$start"*}$start" "$2" "$end${rest#*"$end"}" >"$file"
}
