#!/bin/sh
# Drains an instance, and waits until it is safe to stop. It needs only curl, and it always ends.
#
#   drain.sh SERVICE INSTANCE SECONDS URL...
#   drain.sh cart 10.0.0.1:8080 600 http://gateway:8081/actuator/ring
#
# SECONDS is the drain's deadline. Give one URL if the gateways are peers or share Redis, and otherwise each gateway's.
# GRACE is how many seconds it waits past the deadline, and PAUSE is the time between two questions.
# Credentials go into curl's own configuration, such as $CURL_HOME/.curlrc.
#
# It exits with 0 if the instance is safe to stop, with 1 if the time ran out, and with 2 if the drain was not made.
# An instance that leaves the registry meanwhile keeps its sessions until the deadline, and the script waits for them.
set -u

fail() {
  echo "$2" >&2
  exit "$1"
}

[ $# -ge 4 ] || fail 2 "usage: drain.sh SERVICE INSTANCE SECONDS URL..."
service=$1 instance=$2 seconds=$3 grace=${GRACE:-60} pause=${PAUSE:-5}
shift 3
for number in "$seconds" "$grace" "$pause"; do
  case $number in '' | *[!0-9]* | 0?*) fail 2 "'$number' is not a whole number of seconds." ;; esac
done
end=$(($(date +%s) + seconds + grace))

# Prints the answer without spaces, which lets patterns match it however the gateway formats JSON.
squeezed() { printf %s "$answer" | tr -d ' \r\n'; }
ask() { answer=$(curl --silent --show-error --max-time 15 --write-out ' (HTTP %{http_code})' "$@" 2>&1); }

name=$(printf %s "$instance" | sed 's/["\\]/\\&/g')
for url; do
  ask "$url/services/$service" --header 'Content-Type: application/json' \
    --data "{\"instance\": \"$name\", \"drain\": true, \"deadline\": \"${seconds}s\"}"
  case $answer in *'(HTTP 200)') ;; *) fail 2 "$url did not drain $instance: $answer" ;; esac
done

while :; do
  waiting= covers=
  for url; do
    ask --get "$url/services/$service" --data-urlencode "instance=$instance"
    case $(squeezed) in
      *'"safeToStop":true'*'"safeToStopCovers":"everygateway"'*) ;;
      *'"safeToStop":true'*) covers=", as far as the gateways that were asked know" ;;
      *'"message":"Unknowninstance'*'(HTTP404)') covers=", as it has left the registry and serves nobody" ;;
      *) waiting="$url: $answer" ;;
    esac
  done
  if [ -z "$waiting" ]; then
    echo "$instance is safe to stop$covers."
    exit 0
  fi
  [ "$(date +%s)" -lt "$end" ] || fail 1 "$instance is not safe to stop. $waiting"
  sleep "$pause"
done
