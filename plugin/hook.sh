# The plugin's one hook. It is sourced and ends in `exec`, because ccfast-hook looks for the client no higher
# than its grandparent. Until it reaches a ccfast-hook it runs only the shell's builtins.
# shellcheck shell=sh
command -v ccfast-hook >/dev/null && exec ccfast-hook
[ -x "$HOME/.local/bin/ccfast-hook" ] && exec "$HOME/.local/bin/ccfast-hook"

root=$CLAUDE_PLUGIN_ROOT data=$CLAUDE_PLUGIN_DATA client=${CLAUDE_PID:-$PPID}
# The client keeps each version of a plugin in a folder of that name.
version=${root##*[/\\]}
scripts=$data/env/bin
[ -d "$scripts" ] || scripts=$data/env/Scripts

is_installed() {
  [ -x "$scripts/python" ] && [ -x "$scripts/ccfast-hook" ]
}

# A plugin that is loaded from a checkout keeps its folder's name when it changes.
# shellcheck disable=SC3013 # every sh has -nt
is_current() {
  [ -e "$data/ready-$version" ] && ! [ "$root/.claude-plugin/plugin.json" -nt "$data/ready-$version" ]
}

# An event must not overtake those that are still kept.
can_run() {
  set -- "$data/kept-$client-"*
  [ ! -e "$1" ] && is_installed
}

can_run && is_current && exec "$scripts/ccfast-hook"
# shellcheck source=plugin/not-ready.sh
. "$root/plugin/not-ready.sh"
