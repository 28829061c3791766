# shellcheck shell=bash disable=SC2034
# Sourced by the project's scripts: what they need on a machine, and how they get it.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/derain
venv=$cache/venv
