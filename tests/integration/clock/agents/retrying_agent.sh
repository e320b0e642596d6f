#!/usr/bin/env bash
# Retries with a 20 s timeout and a 30 s delay, using the tools that $1 names.
url=${URL:-$RETRIAL_URL/items}
content_type="Content-Type: application/json"
curl=(curl -fsS -H "$content_type" ${BODY:+--data "$BODY"} "$url")

run_with_retries() {
  "$@" || { sleep 30 && "$@"; } || { read -r -t 30 <> <(:) || "$@"; }
}

case $1 in
  curl) exec "${curl[@]}" --max-time 20 --retry 2 --retry-delay 30 ;;
  wget) run_with_retries wget -q -O - --timeout 20 --tries 1 --header "$content_type" \
    ${BODY:+--post-data "$BODY"} "$url" ;;
  timeout) run_with_retries timeout 20 "${curl[@]}" --max-time 600 ;;
esac
