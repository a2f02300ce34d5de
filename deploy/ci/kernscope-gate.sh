#!/usr/bin/env bash
# Measures a change, compares it with a baseline and exits as `kernscope compare --fail-on-slower`
# does. It prints the comparison as Markdown, and keeps it in one comment of a pull request.
#
#   kernscope-gate.sh JOB.json [more arguments of `kernscope submit`...]
#
# docs/ci.md lists its variables. It needs kernscope, jq and curl.
set -euo pipefail

# GitHub takes 65,536 characters in a comment.
readonly MAX_REPORT_CHARACTERS=60000 PAGE_SIZE=100 MAX_PAGES=30

usage() {
    printf 'kernscope-gate: %s\n' "$*" >&2
    exit 2
}

(($#)) || usage "give a job's file, or a workload and its parameters"
[[ -n ${KERNSCOPE_SERVER:-} ]] || usage "set KERNSCOPE_SERVER to a daemon's address"
[[ ${GATE_BASELINE:-} =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || usage "set GATE_BASELINE to a baseline's name"
name=${GATE_NAME:-$GATE_BASELINE}
[[ $name =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]] || usage "GATE_NAME takes letters, digits, dots and dashes"
[[ ${GATE_PULL_REQUEST:-} =~ ^[0-9]*$ ]] || usage "GATE_PULL_REQUEST must be a number"
marker="<!-- kernscope-gate $name -->"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
touch "$work/report" "$work/messages"

client() {
    "${KERNSCOPE:-kernscope}" "$1" --server "$KERNSCOPE_SERVER" "${@:2}" 2>>"$work/messages"
}

# The job is compared by its id, so that no earlier attempt at the commit stands in for it. If some of
# its runs failed, the comparison says which.
measure() {
    local job status=0 labels=()
    [[ -z ${GATE_COMMIT:-} ]] || labels+=("--label=commit=$GATE_COMMIT")
    [[ -z ${GATE_BRANCH:-} ]] || labels+=("--label=branch=$GATE_BRANCH")
    client baseline show "$GATE_BASELINE" >/dev/null || return
    client submit --json ${labels[@]+"${labels[@]}"} "$@" >"$work/job" || status=$?
    ((status <= 1)) || return "$status"
    job=$(jq -e '.job.id | numbers' "$work/job") || return 1
    client compare "@$GATE_BASELINE" "job=$job" --format md \
        --fail-on-slower "${GATE_PERCENT:-5}" >"$work/report"
}

# Within <code>, and with every sign as an entity, a text is neither markup nor a mention.
write_comment() {
    jq -n -r --arg marker "$marker" --arg name "$name" --arg outcome "$1" \
        --arg baseline "@$GATE_BASELINE" --arg branch "${GATE_BRANCH:-}" --arg commit "${GATE_COMMIT:-}" \
        --argjson most "$MAX_REPORT_CHARACTERS" \
        --rawfile report "$work/report" --rawfile messages "$work/messages" '
        def code: "<code>" + (.[:400] | explode | map(
            if . < 32 or . == 127 then " "
            elif . > 127 or ([.] | implode | test("[A-Za-z0-9 ,/;]")) then [.] | implode
            else "&#\(.);" end) | join("")) + "</code>";
        ([$branch, $commit] | map(select(. != "") | code) | join(" at ")) as $change
        | ([$marker, "### kernscope: \($outcome)",
            "\($name | code): \(if $change == "" then "this change" else $change end) against \($baseline | code)"]
           + ($messages | split("\n") | map(select(. != "") | code) | .[-3:]) | join("\n\n")) as $head
        | ($most - ($head | length)) as $room
        | $head + "\n\n" + (if ($report | length) <= $room then $report
            else ($report[:$room] | split("\n") | .[:-1] | join("\n")) + "\n\nThe rest is in the log." end)'
}

# github METHOD PATH [ARGUMENT...]. The token is kept off the command line, where others could read it.
github() {
    curl --silent --show-error --fail --max-time 60 --request "$1" \
        --header @<(printf 'Authorization: Bearer %s\n' "$GITHUB_TOKEN") \
        --header 'Accept: application/vnd.github+json' --header 'Content-Type: application/json' \
        "${@:3}" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$2"
}

# Anyone can copy the marker, so the comment's author has to match too.
post_comment() {
    local page id="" count=$PAGE_SIZE
    if [[ -z ${GITHUB_TOKEN:-} || -z ${GITHUB_API_URL:-} || -z ${GITHUB_REPOSITORY:-} ]]; then
        echo "kernscope-gate: a comment needs GITHUB_TOKEN, GITHUB_API_URL and GITHUB_REPOSITORY" >&2
        return 1
    fi
    for ((page = 1; page <= MAX_PAGES && count == PAGE_SIZE && ${#id} == 0; page++)); do
        github GET "$GATE_PULL_REQUEST/comments?per_page=$PAGE_SIZE&page=$page" >"$work/page" || return
        count=$(jq length "$work/page") || return
        id=$(jq --arg marker "$marker" --arg author "${GATE_AUTHOR:-github-actions[bot]}" \
            'first(.[] | select(.user.login == $author and (.body // "" | startswith($marker))) | .id | numbers)' \
            "$work/page") || return
    done
    jq -n --rawfile body "$work/comment" '{$body}' >"$work/body" || return
    if [[ -n $id ]]; then
        github PATCH "comments/$id" --data-binary "@$work/body" >/dev/null
    else
        github POST "$GATE_PULL_REQUEST/comments" --data-binary "@$work/body" >/dev/null
    fi
}

status=0
measure "$@" || status=$?
case $status in
0) outcome="no slowdown" ;;
4) outcome="slower" ;;
5) outcome="undecided" ;;
6) outcome="incomparable" ;;
*) outcome="not measured" ;;
esac
cat "$work/report"
cat "$work/messages" >&2
# The verdict stands whether or not it can be posted, and a failure replaces an older verdict too.
if [[ -n ${GATE_PULL_REQUEST:-} ]] && ! { write_comment "$outcome" >"$work/comment" && post_comment; }; then
    echo "kernscope-gate: the comment was not posted" >&2
fi
exit "$status"
