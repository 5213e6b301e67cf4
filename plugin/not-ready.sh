# Sourced by hook.sh while the plugin has no current copy of ccfast. Starts the set-up, and gives the event
# to the copy from before an update, or else keeps it.
# shellcheck shell=sh disable=SC2154
# Neither the project's uv.toml nor its modules may reach the set-up.
[ -n "$data" ] && [ "${CCFAST_DISABLE:-}" != 1 ] && mkdir -p "$data" && cd "$data" || exit 0

payload=.kept-$client-$$
(umask 077 && cat >"$payload") || exit 0

is_event() {
  grep -Eq "\"hook_event_name\": *\"($1)\"" "$payload"
}

# tell NAME TEXT: shows TEXT to the person once, if someone is there and this event can show it.
tell() {
  [ "${CLAUDE_CODE_SESSION_ATTENDED:-}" != 0 ] && is_event 'SessionStart|UserPromptSubmit|Stop' &&
    (set -C && true >"told-$1") 2>/dev/null &&
    printf '{"systemMessage": "%s"}\n' "$(printf %s "$2" | tr -d '[:cntrl:]' | sed 's/["\\]/\\&/g')"
}

set_up() {
  trap '' HUP
  PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin
  set -- -I "$root/plugin/prepare.py" "$root" "$version" "$client"
  command -v uv >/dev/null && uv run --quiet --no-project --python '>=3.11' python "$@" && return
  for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
    command -v "$python" >/dev/null && "$python" -I -c 'import tomllib' 2>/dev/null && "$python" "$@" && return
  done
  echo "Found neither a working uv nor Python 3.11 or later."
  true >failed
  rm -f "kept-$client-"*
}

if [ -e failed ]; then
  tell failure "ccfast could not install itself; $data/setup.log says why. It needs to reach PyPI, and either \
uv or Python 3.11 with pip. Install uv (https://docs.astral.sh/uv/), then start a new session to try again."
  is_event SessionStart && rm -f failed && true >setup.log
elif ! is_installed; then
  tell setup "ccfast is setting itself up in the background. An alert that falls due meanwhile comes afterwards."
fi

if [ -e failed ] || can_run; then
  exec <"$payload"
  rm -f "$payload"
else
  mv "$payload" "${payload#.}"
  payload=
fi
# The client waits until every holder of the hook's output has closed it.
if [ ! -e failed ]; then
  (exec </dev/null >>setup.log 2>&1 && set_up) &
fi
[ -n "$payload" ] && is_installed && exec "$scripts/ccfast-hook"
exit 0
