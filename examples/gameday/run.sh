#!/usr/bin/env bash
# Runs plan.yaml (one minute) against the agents of fleet.py. The Control link shows live results.
# Arguments are passed to `retrial gameday`. The variables RETRIAL, PLAN and PORT override defaults.
set -euo pipefail
example_directory=$(cd "$(dirname "$0")" && pwd)
port=${PORT:-8470}

if [[ -z ${RETRIAL:-} ]]; then
  "$example_directory/../../scripts/build"
  RETRIAL=$example_directory/../../build/retrial
fi

python3 "$example_directory/fleet.py" "http://127.0.0.1:$port" &
trap 'kill $!' EXIT
"$RETRIAL" gameday "${PLAN:-$example_directory/plan.yaml}" --port "$port" "$@"
